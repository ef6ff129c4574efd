// Keeps a page fresh. The server draws everything: this only asks for the page again and swaps its live parts.

const SILENCE_MS = 10_000;
const REDRAW_MS = 5000; // countdowns move even when the plant does not
const byId = (id) => document.getElementById(id);
const player = byId("player");

let stream, version, pressed, busy, again;
let heardAt = Date.now();
let drawnAt = Date.now();
let restUntil = 0;

function setParameters(parameters) {
  const url = new URL(location);
  for (const [name, value] of Object.entries(parameters)) {
    value ? url.searchParams.set(name, value) : url.searchParams.delete(name);
  }
  history.replaceState(null, "", url);
}

async function redraw() {
  again = busy;
  if (busy) return;
  busy = true;
  const started = Date.now();
  try {
    const response = await fetch(location, { signal: AbortSignal.timeout(3 * SILENCE_MS) });
    if (response.status === 401) location.reload();
    if (!response.ok) throw new Error(response.statusText);
    const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
    for (const part of document.querySelectorAll("[data-live]")) swap(part, fresh.getElementById(part.id));
    drawnAt = Date.now();
    byId("stale").hidden = true;
  } catch {
    byId("stale").hidden = false;
  }
  // A page that is costly to draw is asked for less often.
  restUntil = Date.now() + (player ? 0 : Math.min(20 * (Date.now() - started), SILENCE_MS));
  busy = false;
  if (again) redraw();
}

function swap(part, fresh) {
  if (pressed?.closest("[data-live]") === part || part.isEqualNode(fresh)) return;
  const focused = [...part.querySelectorAll("a")].indexOf(document.activeElement);
  const scrolled = part.scrollLeft;
  part.replaceChildren(...fresh.childNodes);
  part.scrollLeft = scrolled;
  part.querySelectorAll("a")[focused]?.focus({ preventScroll: true });
}

function listen(parameters, onTick) {
  stream?.close();
  stream = new EventSource(`/api/events?${new URLSearchParams({ type: "tick", ...parameters })}`);
  stream.addEventListener("tick", (event) => onTick(JSON.parse(event.data)));
}

function followLive() {
  // A hidden tab lets go, so that the worker can stop reading for it.
  if (document.hidden) return stream?.close();
  heardAt = Date.now();
  listen({}, (tick) => {
    heardAt = Date.now();
    if (heardAt < restUntil || (tick.version === version && heardAt - drawnAt < REDRAW_MS)) return;
    version = tick.version;
    redraw();
  });
}

function watchForSilence() {
  if (document.hidden || Date.now() - heardAt < SILENCE_MS) return;
  byId("stale").hidden = false;
  followLive();
  redraw();
}

function setUpPlayer() {
  const [play, speed, slider] = ["play", "speed", "moment"].map(byId);
  const [first, last] = [player.dataset.first, player.dataset.last].map(Date.parse);
  const now = () => new URL(location).searchParams.get("at") ?? byId("now").dateTime;
  const place = (moment) => (slider.value = ((Date.parse(moment) - first) / (last - first || 1)) * slider.max);
  const show = (moment) => (setParameters({ at: moment }), redraw());

  function pause() {
    stream?.close();
    play.textContent = "Play";
    sessionStorage.removeItem("playing");
  }
  function start() {
    play.textContent = "Pause";
    sessionStorage.playing = sessionStorage.speed = speed.value;
    listen({ at: Date.parse(now()) < last ? now() : player.dataset.first, speed: speed.value }, (tick) => {
      place(tick.now);
      show(tick.now);
      if (tick.ended) pause();
    });
    stream.onerror = () => (pause(), redraw());
  }

  play.onclick = () => (sessionStorage.playing ? pause() : start());
  speed.onchange = () => ((sessionStorage.speed = speed.value), sessionStorage.playing && start());
  slider.oninput = () => {
    pause();
    const moment = new Date(first + ((last - first) * slider.value) / slider.max);
    show(slider.value === slider.max ? "" : moment.toISOString());
  };
  speed.value = sessionStorage.speed ?? speed.value;
  place(byId("now").dateTime);
  if (sessionStorage.playing) start();
}

// A part is left alone while it is being clicked, or its text selected.
addEventListener("pointerdown", (event) => (pressed = event.target));
addEventListener("pointercancel", () => (pressed = null));
addEventListener("pointerup", () => setTimeout(() => (pressed = null), getSelection().isCollapsed ? 0 : REDRAW_MS));

const search = document.querySelector("form[role=search]");
search?.addEventListener("submit", (event) => event.preventDefault());
search?.addEventListener("input", ({ target }) => {
  setParameters({ [target.name]: target.type === "checkbox" && !target.checked ? "" : target.value, offset: "" });
  redraw();
});

if (player) {
  setUpPlayer();
} else {
  document.addEventListener("visibilitychange", followLive);
  setInterval(watchForSilence, 1000);
  followLive();
}
