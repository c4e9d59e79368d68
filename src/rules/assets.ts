import type { Visit } from '../model.ts';

const ASSET_PATH = /^[^?]*\.(css|m?js|woff2?|[ot]tf|eot|a?png|jpe?g|gif|svg|webp|avif|ico|bmp)(\?|$)/i;
const ASSET_DESTINATIONS = ['style', 'script', 'font', 'image'];

/** Whether a request is for a style sheet, a script, a font or an image, by its path or by what it says that it wants. */
export function isAsset(visit: Visit): boolean {
  if (visit.method !== 'GET' && visit.method !== 'HEAD') return false;
  return (
    ASSET_PATH.test(visit.target) ||
    ASSET_DESTINATIONS.includes(visit.header('sec-fetch-dest') ?? '') ||
    /^(text\/css|image\/)/.test(visit.header('accept') ?? '')
  );
}
