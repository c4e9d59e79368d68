import { EVENT_ID, type Event, getScalarValue, SCALAR_STYLE_PLAIN } from 'js-yaml';
import { floorIndex } from '../net/ranges.ts';
import { keyOf, type Path } from './problems.ts';

export interface Position {
  readonly line: number;
  readonly column: number;
}

/** Turns offsets into lines and columns, both from 1. */
export function positionsIn(text: string): (offset: number) => Position {
  const starts = [0, ...Array.from(text.matchAll(/\n/g), ({ index }) => index + 1)];
  return (offset) => {
    const line = floorIndex(starts, offset);
    return { line: line + 1, column: offset - (starts[line] as number) + 1 };
  };
}

function startOf(event: Event): number {
  if (event.type === EVENT_ID.ALIAS) return event.anchorStart - 1;
  if (event.type === EVENT_ID.SCALAR) return event.valueStart - (event.style === SCALAR_STYLE_PLAIN ? 0 : 1);
  return 'start' in event ? event.start : 0;
}

/** The offset of every key and list item of a document, by the name that `keyOf` gives its path. */
export function offsetsOfKeys(text: string, events: readonly Event[]): Map<string, number> {
  const offsets = new Map<string, number>();
  let next = 1;

  function walk(path: Path): void {
    const { type } = events[next++] as Event;
    if (type !== EVENT_ID.MAPPING && type !== EVENT_ID.SEQUENCE) return;
    for (let index = 0; events[next]?.type !== EVENT_ID.POP; index++) {
      const first = events[next] as Event;
      const name = first.type === EVENT_ID.SCALAR ? getScalarValue(text, first) : '';
      const child = [...path, type === EVENT_ID.SEQUENCE ? index : name];
      if (startOf(first) >= 0) offsets.set(keyOf(child), startOf(first));
      if (type === EVENT_ID.MAPPING) walk(child);
      walk(child);
    }
    next++;
  }

  if (events.length > 0) walk([]);
  return offsets;
}
