import { writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import * as z from 'zod';
import { policySchema } from '../src/config/schema.ts';

type Json = Record<string, unknown>;

export const SCHEMA_FILE: URL = new URL('../config/spidergate.schema.json', import.meta.url);

/** The policy's values are codecs, which carry their JSON form as `json`, or as `item` for one value or a list. */
function convert(schema: z.ZodType, definitions: Json): Json {
  const { json, item, id, description } = (schema.meta() ?? {}) as {
    json?: Json;
    item?: z.ZodType;
    id?: string;
    description?: string;
  };
  const inner = (each: unknown): Json => convert(each as z.ZodType, definitions);
  const described = (result: Json): Json => ({ ...result, ...(description && { description }) });
  if (json) return described(json);
  if (item) return described({ anyOf: [inner(item), { type: 'array', items: inner(item) }] });
  if (schema instanceof z.ZodString) return described({ type: 'string' });
  if (schema instanceof z.ZodLazy) return inner(schema.unwrap());
  if (schema instanceof z.ZodArray) return described({ type: 'array', items: inner(schema.element) });
  if (schema instanceof z.ZodRecord)
    return described({ type: 'object', additionalProperties: inner(schema.valueType) });
  if (schema instanceof z.ZodOptional || schema instanceof z.ZodPrefault) {
    const { description: own, ...given } = inner(schema.unwrap());
    const fallback = schema instanceof z.ZodPrefault && { default: schema.def.defaultValue };
    return described({ anyOf: [given, { type: 'null' }], ...fallback, description: own });
  }
  if (!(schema instanceof z.ZodObject)) throw new Error(`no JSON form for a ${schema.def.type}`);
  if (id && id in definitions) return { $ref: `#/definitions/${id}` };
  if (id) definitions[id] = {};
  const fields = Object.entries(schema.shape);
  const required = fields.filter(([, field]) => !field.safeParse(undefined).success).map(([key]) => key);
  const object = described({
    type: 'object',
    properties: Object.fromEntries(fields.map(([key, field]) => [key, inner(field)])),
    ...(required.length > 0 && { required }),
    additionalProperties: false,
  });
  if (!id) return object;
  definitions[id] = object;
  return { $ref: `#/definitions/${id}` };
}

export function jsonSchema(): string {
  const definitions: Json = {};
  const root = convert(policySchema, definitions);
  const header = { $schema: 'http://json-schema.org/draft-07/schema#', title: 'spidergate policy' };
  return `${JSON.stringify({ ...header, ...root, definitions }, null, 2)}\n`;
}

if (process.argv[1] === fileURLToPath(import.meta.url)) writeFileSync(SCHEMA_FILE, jsonSchema());
