/** A token that was found at `start`, on word edges. */
export interface Match<T> {
  readonly start: number;
  readonly end: number;
  readonly value: T;
}

const LONGEST_WINDOW = 32;
/** Drops the bit that tells a letter's cases apart. Other characters collide, which costs only a closer look. */
const FOLD = 0x5f;

const pairOf = (first: number, second: number): number => ((first & FOLD) << 7) | (second & FOLD);
const isLetter = (code: number): boolean => (code | 32) >= 97 && (code | 32) <= 122;
const isDigit = (code: number): boolean => code >= 48 && code <= 57;
const branchOf = (node: number, code: number): number => node * 0x10000 + (isLetter(code) ? code | 32 : code);

/** Whether a word may start or end before `index`. A word is a run of letters, or a run of digits. */
function isWordEdge(text: string, index: number): boolean {
  if (index <= 0 || index >= text.length) return true;
  const before = text.charCodeAt(index - 1);
  const after = text.charCodeAt(index);
  return !(isLetter(before) && isLetter(after)) && !(isDigit(before) && isDigit(after));
}

/**
 * Finds many tokens at once, ignoring ASCII case, after Wu and Manber. A window as long as the shortest token slides
 * over the text, and its last two characters say how far it may jump. Where it cannot jump, a trie is walked. So the
 * time is linear in the text, with a bound that the number of tokens does not change.
 */
export class TokenSearch<T> {
  readonly #window: number;
  readonly #jumps = new Uint8Array(pairOf(FOLD, FOLD) + 1);
  readonly #branches = new Map<number, number>();
  readonly #values = new Map<number, T>();

  /** Of two equal tokens, the later one counts. */
  constructor(tokens: readonly (readonly [token: string, value: T])[]) {
    this.#window = tokens.reduce((shortest, [token]) => Math.min(shortest, token.length), LONGEST_WINDOW);
    this.#jumps.fill(this.#window);
    for (const first of new Set(tokens.map(([token]) => token.charCodeAt(0) & FOLD))) {
      for (let before = 0; before <= FOLD; before++) this.#limitJump(pairOf(before, first), 0);
    }
    for (const [token, value] of tokens) this.#add(token, value);
  }

  /** The first token that starts at `from` or later; the longest, if several start there. */
  next(text: string, from: number): Match<T> | undefined {
    const jumps = this.#jumps;
    const reach = this.#window - 1;
    for (let last = from + reach; last < text.length; ) {
      const jump = jumps[pairOf(text.charCodeAt(last - 1), text.charCodeAt(last))] as number;
      if (jump === 0 && isWordEdge(text, last - reach)) {
        const match = this.#longestAt(text, last - reach);
        if (match) return match;
      }
      last += jump || 1;
    }
    return undefined;
  }

  #limitJump(pair: number, position: number): void {
    this.#jumps[pair] = Math.min(this.#jumps[pair] as number, this.#window - 1 - position);
  }

  #add(token: string, value: T): void {
    let node = 0;
    for (let i = 0; i < token.length; i++) {
      if (i > 0 && i < this.#window) this.#limitJump(pairOf(token.charCodeAt(i - 1), token.charCodeAt(i)), i);
      const branch = branchOf(node, token.charCodeAt(i));
      node = this.#branches.get(branch) ?? this.#branches.size + 1;
      this.#branches.set(branch, node);
    }
    this.#values.set(node, value);
  }

  #longestAt(text: string, start: number): Match<T> | undefined {
    let match: Match<T> | undefined;
    let node: number | undefined = 0;
    for (let end = start + 1; end <= text.length; end++) {
      node = this.#branches.get(branchOf(node, text.charCodeAt(end - 1)));
      if (node === undefined) break;
      const value = this.#values.get(node);
      if (value !== undefined && isWordEdge(text, end)) match = { start, end, value };
    }
    return match;
  }
}
