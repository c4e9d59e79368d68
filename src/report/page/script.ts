/** Runs in the browser: the switches of language and theme, and the dashboard's refresh. The HTML comes ready made. */
export const SCRIPT = `
const root = document.documentElement;
const view = document.getElementById('view');
const views = { en: view.innerHTML, 'zh-CN': document.getElementById('other').innerHTML };
let paused = false;

// Storage may be forbidden, and then a choice lasts as long as the page.
function stored(key, value) {
  try {
    return value ? localStorage.setItem('spidergate.' + key, value) : localStorage.getItem('spidergate.' + key);
  } catch {}
}

function show() {
  const open = [...view.querySelectorAll('details[open]')].map((each) => each.id);
  const focused = document.activeElement.id;
  const { scrollX, scrollY } = window;
  view.innerHTML = views[root.lang];
  for (const id of open) document.getElementById(id)?.setAttribute('open', '');
  document.getElementById('pause')?.setAttribute('aria-pressed', paused);
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
  if (window.scrollY !== scrollY) window.scrollTo(scrollX, scrollY);
  document.title = view.querySelector('h1').textContent + ' · spidergate';
}

async function refresh() {
  const language = root.lang;
  try {
    const response = await fetch(location.origin + location.pathname + '?view=' + language, { signal: AbortSignal.timeout(10000) });
    if (!response.ok) throw new Error(response.status);
    views[language] = await response.text();
    root.removeAttribute('data-offline');
    if (!paused && getSelection().isCollapsed && !view.matches(':active')) show();
  } catch {
    root.setAttribute('data-offline', '');
  }
}

async function poll() {
  if (!paused && !document.hidden) await refresh();
  setTimeout(poll, 2000);
}

const switches = {
  language() {
    root.lang = root.lang === 'en' ? 'zh-CN' : 'en';
    stored('language', root.lang);
    show();
    if ('live' in root.dataset) refresh();
  },
  theme() {
    root.dataset.theme = getComputedStyle(root).colorScheme === 'dark' ? 'light' : 'dark';
    stored('theme', root.dataset.theme);
  },
  pause() {
    paused = !paused;
    show();
  },
};

view.addEventListener('click', (event) => switches[event.target.closest('button')?.id]?.());
root.dataset.theme = stored('theme') ?? 'system';
if (/^zh/i.test(stored('language') ?? navigator.language)) {
  root.lang = 'zh-CN';
  show();
}
if ('live' in root.dataset) setTimeout(poll, 2000);
`;
