// Work that newer work replaces, so that a late answer is never drawn over a newer one.

/** A function that aborts its previous run. `task` gets the run's signal before the arguments. */
export function restartable(task) {
  let controller;
  return async (...rest) => {
    controller?.abort();
    const { signal } = (controller = new AbortController());
    try {
      await task(signal, ...rest);
    } catch (error) {
      if (!signal.aborted) throw error;
    }
  };
}

export async function pause(milliseconds, signal) {
  await new Promise((resolve) => setTimeout(resolve, milliseconds));
  signal.throwIfAborted();
}

/** How long to wait for the next keystroke before asking the service. */
export function typingPause(event) {
  return ["text", "textarea"].includes(event?.target.type) ? 350 : 30;
}
