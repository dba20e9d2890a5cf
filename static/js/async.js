// Two ways to keep work in order.

/** Runs tasks one after another, each even if the one before it failed. */
export class TaskQueue {
  #last = Promise.resolve();
  waiting = 0;

  /** @returns {Promise<any>} */
  add(task) {
    this.waiting += 1;
    const result = this.#last.then(task).finally(() => (this.waiting -= 1));
    this.#last = result.catch(() => {});
    return result;
  }
}

/** A function that runs `task` once at a time. Calls made meanwhile become one more run. */
export function coalesced(task) {
  const queue = new TaskQueue();
  let next = null;
  return () =>
    (next ??= queue.add(() => {
      next = null;
      return task();
    }));
}
