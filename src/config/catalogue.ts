import { readdirSync, readFileSync } from 'node:fs';
import { load } from 'js-yaml';
import * as z from 'zod';
import { blankCrawler, type Crawler, crawlerEntry } from './crawler-schema.ts';

const FOLDER = new URL('../../config/crawlers/', import.meta.url);

let catalogue: ReadonlyMap<string, Crawler> | undefined;

function readCatalogue(): Map<string, Crawler> {
  const crawlers = new Map<string, Crawler>();
  const files = readdirSync(FOLDER).filter((file) => file.endsWith('.yaml'));
  for (const file of files.sort()) {
    for (const [id, fields] of Object.entries(load(readFileSync(new URL(file, FOLDER), 'utf8')) as object)) {
      const entry = crawlerEntry.safeParse(fields, { jitless: true });
      if (!entry.success) throw new Error(`config/crawlers/${file}, ${id}: ${z.prettifyError(entry.error)}`);
      if (crawlers.has(id)) throw new Error(`config/crawlers/${file}: ${id} is in another file too`);
      crawlers.set(id, Object.assign(blankCrawler(id), entry.data));
    }
  }
  return crawlers;
}

/** The built-in crawlers, by id. */
export function loadCatalogue(): ReadonlyMap<string, Crawler> {
  catalogue ??= readCatalogue();
  return catalogue;
}
