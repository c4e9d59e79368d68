/** The command was called wrongly. It exits with 2. */
export class UsageError extends Error {}
