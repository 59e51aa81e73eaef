// Pages come whole from the server. This script sends their forms without
// leaving them, keeps marked regions fresh, follows output and previews schedules.
"use strict";

const root = document.documentElement;
const one = (selector, within = document) => within.querySelector(selector);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const sentence = (text) => (text ? text[0].toUpperCase() + text.slice(1) + ". " : "");
const parse = (html) => new DOMParser().parseFromString(html, "text/html");
const unreachable = { detail: "the server did not answer", hint: "check whether it took effect before you try again" };

function remember(name, value) {
  const before = document.cookie;
  document.cookie = `${name}=${encodeURIComponent(value)}; path=/ui; max-age=31536000; samesite=lax`;
  return document.cookie !== before;
}

function warn(text) {
  Object.assign(one("#trouble"), { textContent: text, hidden: !text });
}

// Forms

// complain shows a refusal under its field, or else in the form.
function complain(form, problem, field) {
  const place = (problem.location ?? "").replace(/\[.*/, "");
  const fields = all("[name]:not([type=hidden])", form).filter((f) => getComputedStyle(f.closest(".if") ?? form).display !== "none");
  field ??= fields.find((f) => f.name === place || place.startsWith(f.name + ".")) ?? fields.find((f) => place && f.name.startsWith(place + "."));
  const text = (field || !place ? "" : place + ": ") + sentence(problem.detail) + sentence(problem.hint);
  if (!one("label", form)) return warn(text);
  const note = Object.assign(document.createElement("p"), { className: "problem raised", role: "alert", textContent: text });
  if (field) {
    field.closest("details")?.setAttribute("open", "");
    field.ariaInvalid = "true";
    field.after(note);
    field.focus();
  } else if (form.matches(".filters")) {
    form.append(note);
  } else {
    const button = all("button", form).find((b) => b.type === "submit");
    (button.closest(".actions") ?? button).before(note);
  }
  note.scrollIntoView({ block: "nearest" });
}

// send resolves to the server's answer, or to null once it has shown a refusal.
function send(form, url, body, field) {
  warn("");
  all(".raised", form).forEach((note) => note.remove());
  all("[aria-invalid]", form).forEach((f) => (f.ariaInvalid = null));
  form.ariaBusy = "true";
  // Unlike fetch, this reports an upload's progress.
  const request = new XMLHttpRequest();
  const bar = document.createElement("progress");
  if (body instanceof FormData) {
    one("[type=file]", form).after(bar);
    request.upload.onprogress = (e) => (bar.value = e.loaded / (e.total || 1));
  }
  request.open("POST", url);
  request.setRequestHeader("Accept", "application/json");
  request.responseType = "json";
  request.send(body);
  return new Promise((resolve) => {
    request.onloadend = () => {
      bar.remove();
      const answer = request.status === 200 ? request.response : null;
      if (!answer?.location) form.ariaBusy = null; // otherwise busy until the next page shows
      if (!answer) complain(form, request.response ?? unreachable, field);
      resolve(answer);
    };
  });
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.getAttribute("method") !== "post") return;
  event.preventDefault();
  if (form.ariaBusy || (form.dataset.confirm && !confirm(form.dataset.confirm))) return;
  const data = new FormData(form);
  const answer = await send(form, form.getAttribute("action"), form.enctype === "multipart/form-data" ? data : new URLSearchParams(data));
  if (answer?.location) {
    location.assign(answer.location);
  } else if (answer?.review) {
    showReview(form, answer.review);
  } else if (answer) {
    const reveal = one("[data-reveal]", form);
    reveal.value = answer.value;
    reveal.parentElement.hidden = false;
    reveal.focus();
    reveal.select();
    refresh();
  }
});

// showReview puts what a form would do in place of its button, until a field outside the review changes.
function showReview(form, html) {
  const region = one("[data-review]", form);
  const before = [...region.childNodes];
  region.replaceChildren(...parse(html).body.childNodes);
  one("h3", region).focus();
  region.scrollIntoView({ block: "nearest" });
  form.oninput = ({ target }) => {
    if (region.contains(target)) return;
    region.replaceChildren(...before);
    form.oninput = null;
  };
}

document.addEventListener("click", ({ target }) => {
  if (target.dataset.open) document.getElementById(target.dataset.open).showModal();
  if (target.matches("[data-close]")) target.closest("dialog").close();
  if (target.matches("[data-theme-switch]")) {
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    const next = (root.dataset.theme || system) === "dark" ? "light" : "dark";
    remember("belfry_theme", (root.dataset.theme = next === system ? "" : next));
  }
});

document.addEventListener("keydown", (event) => {
  const search = one("[type=search]");
  if (event.key === "/" && search && !event.ctrlKey && !event.metaKey && !event.target.matches("input, textarea, select")) {
    event.preventDefault();
    search.focus();
  }
});

// The task form

function enliven(form) {
  let timer, asking, month = "";
  async function preview() {
    asking?.abort();
    asking = new AbortController();
    const options = { method: "POST", body: new URLSearchParams(new FormData(form)), signal: asking.signal, headers: { Accept: "application/json" } };
    const html = await fetch("/ui/preview?month=" + month, options).then((r) => (r.ok ? r.text() : null)).catch(() => null);
    if (options.signal.aborted) return;
    const focused = one("#preview a:focus")?.rel;
    one("#preview").replaceChildren(...(html ? parse(html).body.childNodes : ["The preview could not be loaded."]));
    if (focused) one(`#preview [rel=${focused}]`)?.focus();
  }
  one("#schedule").addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(preview, 200);
  });
  one("#preview").addEventListener("click", (event) => {
    if (!event.target.dataset.month) return;
    event.preventDefault();
    month = event.target.dataset.month;
    preview();
  });
  one("[data-upload]").addEventListener("change", async ({ target: picker }) => {
    if (!picker.files.length) return;
    const body = new FormData();
    body.append("file", picker.files[0]);
    const answer = await send(form, picker.dataset.upload, body, picker);
    if (!answer) return (picker.value = "");
    form.elements["action.jar.name"].add(new Option(answer.value, answer.value, true, true));
    form.elements["action.jar.digest"].value = "";
    if (!form.elements.id.value) form.elements.name.value ||= answer.value;
  });
  one("#zones").append(...Intl.supportedValuesOf("timeZone").map((zone) => new Option(zone)));
}

// Output

// shownOutput bounds the characters in the page, since laying out more would stall it.
const shownOutput = 300_000;

async function follow(pane) {
  pane.stop = new AbortController();
  pane.dataset.state = "▍";
  let text = "", waiting = false;
  const paint = () => {
    const pinned = pane.scrollHeight - pane.scrollTop - pane.clientHeight < 40;
    // Colour codes mean nothing here. The rest is only ever text.
    const plain = text.replace(/\x1b\[[0-9;?]*[A-Za-z]/g, "");
    const shown = pane.textContent;
    if (plain.startsWith(shown)) pane.append(plain.slice(shown.length)); // which keeps a selection
    else pane.textContent = plain;
    if (pinned) pane.scrollTop = pane.scrollHeight;
    waiting = false;
  };
  try {
    const response = await fetch(pane.dataset.output, { signal: pane.stop.signal, headers: { Accept: "application/json" } });
    if (!response.ok) return (pane.dataset.state = sentence((await response.json()).detail));
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    for (let part; !(part = await reader.read()).done; ) {
      text += part.value;
      if (text.length > shownOutput) [text, pane.dataset.cut] = [text.slice(-shownOutput), ""];
      if (!waiting) waiting = setTimeout(paint, 80);
    }
    pane.dataset.state = text ? "" : "No output.";
  } catch {
    pane.dataset.state = "\nThe connection broke. Reload the page for the rest.";
  }
}

// Live regions

function renew(region, fresh) {
  const same = "key" in region.dataset ? region.dataset.key === fresh.dataset.key : region.isEqualNode(fresh);
  const selection = getSelection();
  // A region is left alone while the user copies from it, or sends one of its forms.
  if (same || one("[aria-busy]", region) || (!selection.isCollapsed && region.contains(selection.anchorNode))) return;
  const focused = region.contains(document.activeElement) && document.activeElement;
  all("details[open][id]", region).forEach(({ id }) => one("#" + id, fresh)?.setAttribute("open", ""));
  all("[data-output]", region).forEach((pane) => pane.stop.abort());
  region.replaceWith(fresh);
  all("[data-output]", fresh).forEach(follow);
  if (focused) {
    const twin = (e) => e.id === focused.id && e.tagName === focused.tagName && e.href === focused.href;
    all("a, button, summary", fresh).find(twin)?.focus({ preventScroll: true });
  }
}

let stale = false;

async function refresh() {
  const response = await fetch(location.href, { headers: { Accept: "application/json" } }).catch(() => null);
  if (response?.status === 401) return location.reload(); // which leads to the login page
  const html = response?.ok && (await response.text().catch(() => null));
  if (!html) warn(response?.status === 404 ? "This has been deleted." : "The server does not answer, so this page may be out of date.");
  else if (stale) warn("");
  if ((stale = !html)) return;
  const page = parse(html);
  for (const region of all("[data-live]")) {
    const fresh = page.getElementById(region.id);
    if (fresh) renew(region, fresh);
  }
}

function keepFresh() {
  const seconds = one("[data-live]")?.dataset.live;
  if (seconds) setTimeout(() => (document.hidden ? keepFresh() : refresh().finally(keepFresh)), seconds * 1000);
}

const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
if (remember("belfry_zone", zone) && zone !== root.dataset.zone && one(".framed")) location.reload();
// A page that comes back from the browser's history may hold a form that was left busy.
addEventListener("pageshow", () => all("[aria-busy]").forEach((form) => (form.ariaBusy = null)));
document.addEventListener("visibilitychange", () => !document.hidden && one("[data-live]") && refresh());
const current = one(".side [aria-current]");
if (current) current.parentElement.scrollLeft = current.offsetLeft - innerWidth / 3;
all("#task-form").forEach(enliven);
all("[data-output]").forEach(follow);
keepFresh();
