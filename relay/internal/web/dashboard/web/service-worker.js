// Shows the relay's push messages, and opens their page at a tap. It caches nothing.

/**
 * What this uses of a service worker's scope, which the pages' types do not have.
 * @typedef {{waitUntil(work: Promise<unknown>): void}} Lasting
 * @typedef {{url: string, focus(): Promise<unknown>}} OpenWindow
 * @typedef {object} WorkerScope
 * @property {ServiceWorkerRegistration} registration
 * @property {{matchAll(options: object): Promise<OpenWindow[]>, openWindow(url: string): Promise<unknown>}} clients
 * @property {() => Promise<void>} skipWaiting
 * @property {() => void} oninstall
 * @property {(event: Lasting & {data?: {json(): {kind: string, title: string, body: string, path: string}}}) => void} onpush
 * @property {(event: Lasting & {notification: Notification}) => void} onnotificationclick
 */
const worker = /** @type {WorkerScope} */ (/** @type {unknown} */ (self));

worker.oninstall = () => worker.skipWaiting();

worker.onpush = (event) => {
  const { kind, title = "Holdfast", body, path = "/" } = event.data?.json() ?? {};
  // A later message of the same kind, for the same page, replaces this one and sounds again.
  const options = { body, icon: "/icon.png", tag: `${kind} ${path}`, renotify: true, data: path };
  event.waitUntil(worker.registration.showNotification(title, options));
};

/** @param {string} path */
async function showPage(path) {
  const url = new URL(path, location.origin);
  if (url.origin !== location.origin) return;
  const windows = await worker.clients.matchAll({ type: "window", includeUncontrolled: true });
  await (windows.find((each) => each.url === url.href)?.focus() ?? worker.clients.openWindow(url.href));
}

worker.onnotificationclick = (event) => {
  event.notification.close();
  event.waitUntil(showPage(event.notification.data));
};
