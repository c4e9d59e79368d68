import { chinese } from './chinese.ts';
import { english, type Words } from './english.ts';

export const LANGUAGES = ['en', 'zh-CN'] as const;
export type Language = (typeof LANGUAGES)[number];

export const WORDS: Readonly<Record<Language, Words>> = { en: english, 'zh-CN': chinese };
