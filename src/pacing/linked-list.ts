export interface Link<T> {
  readonly value: T;
  previous: Link<T> | undefined;
  next: Link<T> | undefined;
}

/** A list that anyone can leave in constant time. A Set is slower, and finds its first item slowly after deletions. */
export class LinkedList<T> {
  size = 0;
  #head: Link<T> | undefined;
  #tail: Link<T> | undefined;

  get first(): T | undefined {
    return this.#head?.value;
  }

  get last(): T | undefined {
    return this.#tail?.value;
  }

  push(value: T): Link<T> {
    const link: Link<T> = { value, previous: this.#tail, next: undefined };
    if (this.#tail) this.#tail.next = link;
    else this.#head = link;
    this.#tail = link;
    this.size++;
    return link;
  }

  /** Call it only once for each link. */
  remove({ previous, next }: Link<T>): void {
    if (previous) previous.next = next;
    else this.#head = next;
    if (next) next.previous = previous;
    else this.#tail = previous;
    this.size--;
  }

  *[Symbol.iterator](): Generator<T> {
    for (let link = this.#head; link; link = link.next) yield link.value;
  }
}
