/** The promise's value, or `late` once `milliseconds` have passed. */
export function within<T, Late>(milliseconds: number, promise: Promise<T>, late: Late): Promise<T | Late> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(resolve, Math.max(milliseconds, 0), late).unref();
    promise.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}
