/** A browser slows a hidden tab's timers to one a minute, and leaves a worker's alone. */

setInterval(() => postMessage(null), 1500);
