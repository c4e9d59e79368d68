import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { load } from 'js-yaml';
import * as z from 'zod';
import { crawlerEntry } from '../src/config/crawler-schema.ts';

const FOLDER = new URL('../config/crawlers/', import.meta.url);

export const CATALOGUE_MODULE: URL = new URL('../src/config/catalogue.generated.ts', import.meta.url);

/** The entries of config/crawlers/ as a module, so that the gate reads no file to start and can be bundled. */
export function catalogueModule(): string {
  const lines = new Map<string, string>();
  const files = readdirSync(FOLDER).filter((file) => file.endsWith('.yaml'));
  for (const file of files.sort()) {
    for (const [id, fields] of Object.entries(load(readFileSync(new URL(file, FOLDER), 'utf8')) as object)) {
      const { error } = crawlerEntry.safeParse(fields);
      if (error) throw new Error(`config/crawlers/${file}, ${id}: ${z.prettifyError(error)}`);
      if (lines.has(id)) throw new Error(`config/crawlers/${file}: ${id} is in another file too`);
      lines.set(id, `  ${JSON.stringify([id, fields])},`);
    }
  }
  return [
    '// Made from config/crawlers/ by `npm run generate`. Change those files, and not this one.',
    'export const ENTRIES: readonly (readonly [id: string, fields: object])[] = [',
    ...lines.values(),
    '];\n',
  ].join('\n');
}

if (process.argv[1] === fileURLToPath(import.meta.url)) writeFileSync(CATALOGUE_MODULE, catalogueModule());
