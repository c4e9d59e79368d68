/** Numbers and times as people read them. Times are UTC, so that a report says the same everywhere. */

export const count = (value: number): string => String(value).replace(/\B(?=(\d{3})+$)/g, ',');

export function size(bytes: number): string {
  const power = Math.min(Math.floor(Math.log10(Math.max(bytes * 1.0005, 1)) / 3), 4);
  return `${Number((bytes / 1000 ** power).toPrecision(3))} ${['B', 'kB', 'MB', 'GB', 'TB'][power]}`;
}

/** Never rounds some to none, or most to all. */
export function percent(part: number, total: number): string {
  const share = total > 0 ? (part / total) * 100 : 0;
  if (share > 0 && share < 0.1) return '<0.1%';
  if (share > 99 && share < 100) return '>99%';
  return `${Number(share.toFixed(share < 10 ? 1 : 0))}%`;
}

const UNITS = [86_400_000, 3_600_000, 60_000, 1000];

/** `names` are those of the day, hour, minute and second. */
export function span(milliseconds: number, names: readonly string[]): string {
  const index = UNITS.findIndex((unit) => milliseconds >= unit || unit === 1000);
  return `${Number((milliseconds / (UNITS[index] as number)).toFixed(1))} ${names[index]}`;
}

export function moment(time: string | number): string {
  return new Date(time).toISOString().slice(0, 16).replace('T', ' ');
}

export const period = (from: string, to: string): string => `${moment(from)} – ${moment(to)} UTC`;
