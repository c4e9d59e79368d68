/**
 * Returns a function that runs tasks one after another: at once, unless it is called from within a task.
 * A callback that calls back in thus meets no half-made change, and a long chain of them needs no deep stack.
 */
export function inOrder(): (task: () => void) => void {
  const tasks: (() => void)[] = [];
  return (task) => {
    if (tasks.push(task) > 1) return;
    const errors: unknown[] = [];
    for (const next of tasks) {
      try {
        next();
      } catch (error) {
        errors.push(error);
      }
    }
    tasks.length = 0;
    if (errors.length > 0) throw errors[0];
  };
}
