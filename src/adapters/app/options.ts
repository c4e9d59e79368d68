import { loadPolicy } from '../../config/load.ts';
import type { Policy, PolicyInput } from '../../config/schema.ts';
import { hasSite } from '../../config/traits.ts';
import { warningMessages } from '../../config/warnings.ts';
import { Gate } from '../../gate.ts';
import { SILENT } from '../../log.ts';
import type { Logger } from '../../model.ts';

/**
 * What the Fastify plugin, the Express middleware and `createGate` take.
 *
 * @example
 * const options: GateOptions = { config: 'spidergate.yaml', logger: pino() };
 */
export interface GateOptions {
  /** A policy file's path, or the same thing as an object. Default: the built-in policy. */
  readonly config?: string | PolicyInput | undefined;
  /** pino, or anything with its four methods. Without one, warnings and errors go to the console. */
  readonly logger?: Logger | undefined;
}

/** An app without a logger must still hear of the mistakes that shut out real crawlers. */
function consoleLog({ log: { level } }: Policy): Logger {
  const at =
    (method: 'warn' | 'error'): Logger['warn'] =>
    (fields, message) =>
      console[method]('spidergate: %s', message, ...(Object.keys(fields).length > 0 ? [fields] : []));
  if (level === 'silent') return SILENT;
  return { ...SILENT, error: at('error'), ...(level !== 'error' && { warn: at('warn') }) };
}

export function hasUpstream(policy: Policy): boolean {
  return hasSite(policy) || policy.rules.some((rule) => rule.upstream);
}

/** The gate of an app. Throws a PolicyError if the policy is bad. */
export function openGate(options: GateOptions): Gate {
  // A policy given in the options' place would otherwise be passed over in silence.
  const [stray] = typeof options === 'object' ? Object.keys(options).filter(isStray) : [options];
  if (stray !== undefined) {
    throw new TypeError(`spidergate takes { config, logger }, not "${stray}": the policy, or its path, goes in config`);
  }
  if (options.logger != null) assertLogger(options.logger);
  const policy = loadPolicy(options.config ?? {});
  const log = options.logger ?? consoleLog(policy);
  for (const warning of warningMessages(policy)) log.warn({}, warning);
  return new Gate(policy, log);
}

/** Otherwise the app would die at the first visit that is logged. */
function assertLogger(logger: Logger): void {
  const missing = (Object.keys(SILENT) as (keyof Logger)[]).find((level) => typeof logger?.[level] !== 'function');
  if (!missing) return;
  throw new TypeError(
    `spidergate's logger has no ${missing}(): give pino, or an object with debug, info, warn and error, each taking (fields, message)`,
  );
}

function isStray(key: string): boolean {
  return key !== 'config' && key !== 'logger';
}
