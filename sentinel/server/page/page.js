// Draws status.json twice a second, and top.json each second. Names come from users, so they only
// ever become text nodes.
"use strict";

const FORMAT = 1;
const SLOTS = 16384;
const POLL_MILLIS = 500;
const PATIENCE_MILLIS = 4000;
const TOP_ROWS = 5;
const CHART_MILLIS = 120000;
const COLOURS = ["#2f6fed", "#0e8c84", "#8250df", "#b4690e", "#b83d8c", "#4d7c0f", "#546479"];
const TONES = { serving: "good", "in sync": "good", up: "good", down: "bad", restarted: "bad" };

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

function svgElement(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

/** Leaves a part alone while it is unchanged, so that its text can be selected. */
function show(id, ...children) {
  const part = document.getElementById(id);
  const fresh = part.cloneNode(false);
  fresh.append(...children);
  if (!fresh.isEqualNode(part)) part.replaceWith(fresh);
}

/** A heading that starts with # is over numbers. Each of `groups` is a list of rows. */
function table(headings, groups) {
  const cell = (tag) => (content, i) =>
    element(tag, headings[i].startsWith("#") ? "number" : "", content);
  const row = (tag) => (cells) => element("tr", "", ...cells.map(cell(tag)));
  const head = element("thead", "", row("th")(headings.map((text) => text.replace("#", ""))));
  const bodies = groups.map((rows) => element("tbody", "", ...rows.map(row("td"))));
  return element("table", "", head, ...bodies);
}

const sum = (items, part) => items.reduce((total, item) => total + part(item), 0);
const count = (number) => number.toLocaleString("en-US");
const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const slotCount = (holder) => sum(holder.slots, ([first, last]) => last - first + 1);
const badge = (text, tone = TONES[text] ?? "warn") => element("span", `badge ${tone}`, text);
const address = (text) => element("span", "address", text);
const quiet = (text) => element("span", "quiet", text);

function size(bytes) {
  const step = Math.min(4, Math.floor(Math.log2(Math.max(bytes, 1)) / 10));
  return `${(bytes / 1024 ** step).toFixed(step ? 1 : 0)} ${["B", "KB", "MB", "GB", "TB"][step]}`;
}

function ago(millis) {
  const seconds = Math.max(0, Math.round(millis / 1000));
  if (seconds < 120) return `${seconds} s ago`;
  if (seconds < 7200) return `${Math.round(seconds / 60)} min ago`;
  return `${Math.round(seconds / 3600)} h ago`;
}

function coloured(part, status, shardName) {
  const index = status.shards.findIndex((shard) => shard.name === shardName);
  part.style.setProperty("--shard", COLOURS.at(index % COLOURS.length));
  return part;
}

const shardLabel = (status, name) => coloured(element("span", "shard", name), status, name);

/** A dot for each sentinel, filled if it holds the process to be down. */
function votes(status, process) {
  const dots = status.sentinels.map((sentinel) => {
    const against = process.down_votes.includes(sentinel.id);
    const dot = element("span", against ? "vote against" : "vote");
    dot.title = `${sentinel.address} ${against ? "votes" : "does not vote"} it down`;
    return dot;
  });
  const tally = process.down_votes.length;
  return element("span", "", ...dots, quiet(tally ? ` ${tally} of ${dots.length}` : ""));
}

function showVerdict(text, tone, problems) {
  document.title = `${text} · Picket`;
  document.getElementById("verdict").className = `badge ${tone}`;
  document.getElementById("problems").className = tone;
  show("verdict", text);
  show("problems", ...problems.map((problem) => element("li", "", problem)));
}

function judge(status) {
  const down = (kind, processes) =>
    processes.filter((it) => !it.up).map((it) => `the ${kind} ${it.address} is down`);
  const problems = [
    ...status.alarms,
    ...status.problems,
    ...down("sentinel", status.sentinels),
    ...down("proxy", status.proxies),
  ];
  if (!status.sentinels.some((it) => it.leader)) {
    problems.unshift("this sentinel knows no leader, so what it shows may be out of date");
  }
  const whole = status.shards.every((shard) => shard.served);
  if (!whole) showVerdict("Not fully served", "bad", problems);
  else if (status.alarms.length) showVerdict("Not healthy", "bad", problems);
  else if (problems.length) showVerdict("Degraded", "warn", problems);
  else showVerdict("Healthy", "good", problems);
}

/** What is worth knowing, although the cluster may be healthy. */
function showNotes(status) {
  const held = status.holding_back.map((it) =>
    `feature level ${status.feature_level} cannot rise yet: ${it.process} ${it.reason}`);
  show("notes", ...[...status.warnings, ...held].map((note) => element("li", "", note)));
}

function showTotals(status) {
  const nodes = status.shards.flatMap((shard) => shard.nodes);
  const primaries = nodes.filter((node) => node.primary);
  const share = (items, good) => {
    const part = items.filter(good).length;
    return [`${part} / ${items.length}`, part < items.length ? "bad" : ""];
  };
  const tiles = [
    ["Shards served", ...share(status.shards, (shard) => shard.served)],
    ["Nodes up", ...share(nodes, (node) => node.state !== "down")],
    ["Sentinels up", ...share(status.sentinels, (sentinel) => sentinel.up)],
    ["Keys", count(sum(primaries, (node) => node.keys))],
    ["Memory of primaries", size(sum(primaries, (node) => node.used_memory))],
    ["Commands a second", count(status.throughput.at(-1)?.[1] ?? 0)],
  ];
  show("totals", ...tiles.map(([name, value, tone = ""]) =>
    element("div", "", element("dt", "", name), element("dd", tone, value))));
}

function showSlots(status) {
  const band = ([first, last], className, shardName, title) => {
    const share = (last - first + 1) / SLOTS;
    const label = className !== "moving" && share > 0.06 ? shardName : "";
    const made = coloured(element("div", className, label), status, shardName);
    made.style.left = `${(100 * first) / SLOTS}%`;
    made.style.width = `${100 * share}%`;
    made.title = `${first}–${last}: ${title}`;
    return made;
  };
  const owned = status.shards.flatMap((shard) =>
    shard.slots.map((range) => band(range, shard.served ? "" : "unserved", shard.name, shard.name)));
  const moving = status.moves.flatMap((move) =>
    move.slots.map((range) => band(range, "moving", move.target, `moving to ${move.target}`)));
  show("slots", ...owned, ...moving);

  const moves = status.moves.map((move) => {
    const left = [counted(slotCount(move), "slot"), ...move.databases.map((n) => `database ${n}`)];
    return element("p", "", badge(move.phase, "lead"), ` ${left.join(", ")} still to move from `,
      shardLabel(status, move.source), " to ", shardLabel(status, move.target));
  });
  if (status.move_failure) {
    moves.push(element("p", "", badge("move given up", "bad"), ` ${status.move_failure}`));
  }
  show("moves", ...moves);
}

function showShards(status) {
  const nodeCells = (node) => {
    const figures = [
      node.primary ? "" : size(node.lag_bytes),
      count(node.keys),
      size(node.used_memory),
      node.primary ? count(node.commands_per_second) : "",
    ];
    return [
      element("span", "", address(node.address), quiet(node.zone && ` ${node.zone}`)),
      node.primary ? element("strong", "", "primary") : "replica",
      badge(node.state),
      votes(status, node),
      ...figures.map((figure) => (node.state === "down" ? "" : figure)),
    ];
  };
  const groups = status.shards.map((shard) => {
    const head = [shardLabel(status, shard.name), count(slotCount(shard)), count(shard.epoch)];
    if (!shard.nodes.length) return [[...head, quiet("no node has joined")]];
    return shard.nodes.map((node, i) => [...(i ? ["", "", ""] : head), ...nodeCells(node)]);
  });
  const headings = ["Shard", "#Slots", "#Epoch", "Node", "Role", "State", "Down votes"];
  show("shards", table([...headings, "#Lag", "#Keys", "#Memory", "#Commands/s"], groups));
}

function showProcesses(status) {
  const state = (process) => badge(process.up ? "up" : "down");
  const sentinels = status.sentinels.map((it) =>
    ["sentinel", address(it.address), state(it), it.leader ? badge("leader", "lead") : ""]);
  const watched = (role) => (it) => [role, address(it.address), state(it), votes(status, it)];
  const others = [...status.proxies.map(watched("proxy")), ...status.spares.map(watched("spare"))];
  show("processes", table(["Role", "Address", "State", ""], [sentinels, others]));
  show("quorum", `term ${status.term}, quorum ${status.quorum}`);
}

function showThroughput(status) {
  const samples = status.throughput;
  const peak = Math.max(10, ...samples.map(([, rate]) => rate));
  const unit = 10 ** Math.floor(Math.log10(peak));
  const top = (Math.floor(peak / unit) + 1) * unit;
  const end = samples.at(-1)?.[0] ?? status.time;
  const x = (time) => 100 - (100 * (end - time)) / CHART_MILLIS;
  const points = samples.map(([time, rate]) => `${x(time)},${100 - (100 * rate) / top}`).join(" ");
  const paths = samples.length < 2 ? [] : [
    { class: "area", d: `M${x(samples[0][0])},100 L${points} V100 Z` },
    { class: "curve", d: `M${points}` },
    ...status.failovers.map((failover) => ({ class: "mark", d: `M${x(failover.time)},0 V100` })),
  ];
  const chart = svgElement("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none" },
    ...paths.map((path) => svgElement("path", path)));
  show("throughput", element("div", "quiet", count(top)), chart, element("div", "quiet", "0"));
}

function showFailovers(status) {
  const rows = [...status.failovers].reverse().map((it) => [
    element("span", "", new Date(it.time).toLocaleTimeString(), " ",
      quiet(ago(status.time - it.time))),
    shardLabel(status, it.shard),
    it.planned ? badge("planned", "lead") : badge("failure"),
    address(it.from),
    address(it.to),
    count(it.epoch),
  ]);
  const headings = ["When", "Shard", "Cause", "From", "To", "#Epoch"];
  show("failovers", rows.length ? table(headings, [rows]) : quiet("None."));
}

function draw(status) {
  document.querySelector("main").hidden = !status.formed;
  if (!status.formed) {
    return showVerdict("Forming", "warn", ["the sentinels have not agreed on a topology yet"]);
  }
  const parts = [judge, showTotals, showSlots, showShards, showProcesses, showThroughput];
  for (const part of [...parts, showFailovers, showNotes]) part(status);
  const cluster = `cluster ${status.cluster_id.slice(0, 8)}`;
  const versions = `topology ${status.topology_version} · feature level ${status.feature_level}`;
  show("about", `${cluster} · ${versions} · v${status.picket_version}`);
}

function drawTop(top) {
  const list = (id, headings, cells) => {
    const rows = (top[id] ?? []).slice(0, TOP_ROWS).map(cells);
    const absent = top.withheld ?? (top[id] ? "None." : "Sampling…");
    show(id, rows.length ? table(headings, [rows]) : quiet(absent));
  };
  const key = (it) => [address(it.key), count(it.db), it.shard];
  list("hot_keys", ["Key", "#Database", "Shard", "#Commands/s"],
    (it) => [...key(it), count(it.commands_per_second)]);
  list("big_keys", ["Key", "#Database", "Shard", "Type", "#Size"],
    (it) => [...key(it), it.type, size(it.bytes)]);
  list("busy_clients", ["Client", "Name", "At", "#Commands/s"],
    (it) => [address(it.address), it.name, address(it.server), count(it.commands_per_second)]);
  list("slow_commands", ["Command", "Shard", "Client", "#Milliseconds"],
    (it) => [address(it.command), it.shard, address(it.client), count(it.microseconds / 1000)]);
  show("unheard", top.missing?.length ? quiet(`Not heard: ${top.missing.join("; ")}`) : "");
  show("unsearched", top.unsearched_keys ? `${counted(top.unsearched_keys, "key")} to go` : "");
}

async function fetchJson(name) {
  // A URL with a password in it may not be fetched, and a relative one would inherit the page's.
  const url = new URL(name, location.origin + location.pathname);
  const response = await fetch(url, { signal: AbortSignal.timeout(PATIENCE_MILLIS) });
  if (!response.ok) throw new Error(`it answered ${response.status}`);
  return response.json();
}

/** A tab that nobody looks at keeps no node sampling. poll() reports a lost contact. */
async function pollTop() {
  if (!document.hidden) drawTop(await fetchJson("top.json").catch(() => ({})));
  setTimeout(pollTop, 2 * POLL_MILLIS);
}

async function poll() {
  try {
    const status = await fetchJson("status.json");
    if (status.format !== FORMAT) throw new Error("it has another version; load the page again");
    draw(status);
    document.body.classList.remove("stale");
  } catch (problem) {
    document.body.classList.add("stale");
    showVerdict("No contact", "bad", [`this sentinel cannot be read: ${problem.message}`]);
  }
  setTimeout(poll, POLL_MILLIS);
}

poll();
pollTop();
