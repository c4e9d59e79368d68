const ABSOLUTE_FORM = /^[a-z][a-z\d+.-]*:\/\/(?:[^/?#]*@)?([^/?#@]*)(.*)$/is;

/** An absolute-form target's authority, and the rest of it in origin form. Nothing is normalised. */
export function splitAbsoluteTarget(target: string): { host: string; target: string } | undefined {
  const [, host, rest] = ABSOLUTE_FORM.exec(target) ?? [];
  if (host === undefined || rest === undefined) return undefined;
  return { host, target: rest.startsWith('/') ? rest : `/${rest}` };
}

/** The path and query of a whole URL; any other target as it is. */
export function originForm(target: string): string {
  return target.startsWith('/') ? target : (splitAbsoluteTarget(target)?.target ?? target);
}
