import { ENTRIES } from './catalogue.generated.ts';
import { blankCrawler, type Crawler, crawlerEntry } from './crawler-schema.ts';

let catalogue: ReadonlyMap<string, Crawler> | undefined;

/** The built-in crawlers, by id. */
export function loadCatalogue(): ReadonlyMap<string, Crawler> {
  catalogue ??= new Map(
    ENTRIES.map(([id, fields]) => [id, Object.assign(blankCrawler(id), crawlerEntry.parse(fields, { jitless: true }))]),
  );
  return catalogue;
}
