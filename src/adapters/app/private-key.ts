/** A symbol that Node or a framework keeps to itself, for the few things that they offer no other way. */
export function privateKey(object: object, description: string): symbol | undefined {
  for (let each: object | null = object; each; each = Object.getPrototypeOf(each)) {
    const key = Object.getOwnPropertySymbols(each).find((symbol) => symbol.description === description);
    if (key) return key;
  }
  return undefined;
}
