// The exports, read by parsers that we did not write.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { gunzipSync } from 'node:zlib';
import { Profile } from 'pprof-format';
import protobuf from 'protobufjs';
import { expected, recording, recordStarvedScript, traceOf, written } from './support.mjs';

const WORK = ['kernel', 'nccl'];
const OVERLAPPING = traceOf('step', [['a', 100, 1000], ['b', 600, 1000], ['c', 700, 10], ['d', 5000, 0]]);
const sum = (values) => values.reduce((a, b) => a + b, 0);
const chromeEvents = (...inputs) => JSON.parse(readFileSync(written('.json', 'export', ...inputs, '--to', 'chrome'))).traceEvents;

async function devToolsModel(events) {
  globalThis.DOMRect ??= class {};
  const engine = await import('@paulirish/trace_engine');
  const model = engine.TraceModel.Model.createWithAllHandlers();
  await model.parse(events);
  return model.parsedTrace().data;
}

/** The events that DevTools has placed in some thread's tree. */
function drawn(model) {
  return [...model.Renderer.processes.values()].flatMap((process) => [...process.threads.values()])
    .flatMap((thread) => thread.entries).filter((event) => model.Renderer.entryToNode.has(event));
}

test('DevTools draws every kernel of the JSON, with its flow', async () => {
  const name = 'nsys/t4-cupy-nvtx.sqlite';
  const events = chromeEvents(recording(name));
  const slices = drawn(await devToolsModel(events));
  const kernels = slices.filter((event) => WORK.includes(event.cat));
  assert.equal(kernels.length, expected[name].kernels);
  assert.equal(Math.round(sum(kernels.map((event) => event.dur * 1000))), expected[name].kernel_ns);
  const place = (event) => `${event.pid} ${event.tid} ${event.ts}`;
  for (const [phase, categories] of [['s', ['call']], ['f', ['kernel', 'copy']]]) {
    const places = new Set(slices.filter((event) => categories.includes(event.cat)).map(place));
    assert.equal(events.filter((event) => event.ph === phase && places.has(place(event))).length, expected[name].kernels + expected[name].memcpys);
  }
});

test('kernels that overlap on a stream are all drawn', async () => {
  const kernels = drawn(await devToolsModel(chromeEvents(OVERLAPPING))).filter((event) => event.cat === 'kernel');
  assert.deepEqual(kernels.map((event) => event.name).sort(), ['a', 'b', 'c', 'd']);
});

test('ranks share one time axis', () => {
  const paths = [0, 1].map((rank) => recording(`kineto/nccl-sampled-rank${rank}.pt.trace.json.gz`));
  const firstKernel = (events) => Math.min(...events.filter((event) => WORK.includes(event.cat?.toLowerCase())).map((event) => event.ts));
  const theirs = paths.map((path) => firstKernel(JSON.parse(gunzipSync(readFileSync(path))).traceEvents));
  const events = chromeEvents(...paths);
  const ours = [...new Set(events.map((event) => event.pid))].map((pid) => firstKernel(events.filter((event) => event.pid === pid)));
  assert.equal(ours[1] - ours[0], theirs[1] - theirs[0]);
});

// The fields that we write, as Perfetto's own schema declares them.
const PerfettoTrace = protobuf.parse(`syntax = "proto2";
  message Trace { repeated Packet packet = 1; }
  message Packet { optional uint64 timestamp = 8; optional Event event = 11; optional Interned interned = 12; optional Track track = 60; }
  message Interned { repeated Name names = 2; }
  message Name { optional uint64 iid = 1; optional string name = 2; }
  message Track { optional uint64 uuid = 1; optional string name = 2; optional bytes counter = 8; }
  message Event { optional uint32 type = 9; optional uint64 nameIid = 10; optional uint64 track = 11; repeated string categories = 22;
                  optional double value = 44; repeated fixed64 flows = 47; repeated fixed64 endedFlows = 48; }`).root.lookupType('Trace');

/** Replays begins and ends as Perfetto does: in order of time, each end closing its track's latest begin. */
function perfettoSlices(input) {
  const { packet } = PerfettoTrace.toObject(PerfettoTrace.decode(readFileSync(written('.pftrace', 'export', input, '--to', 'perfetto'))), { longs: Number, arrays: true });
  const names = new Map(packet.flatMap((each) => each.interned?.names ?? []).map(({ iid, name }) => [iid, name]));
  const open = new Map(packet.filter((each) => each.track).map((each) => [each.track.uuid, []]));
  const slices = [];
  for (const { timestamp, event } of packet.filter((each) => each.event).sort((a, b) => a.timestamp - b.timestamp)) {
    const slice = { ...event, name: names.get(event.nameIid), start: timestamp, length: 0 };
    if (event.type === 2) {
      const begun = open.get(event.track).pop();
      begun.length = timestamp - begun.start;
    } else {
      slices.push(slice);
      if (event.type === 1) open.get(event.track).push(slice);
    }
  }
  assert.deepEqual([...open.values()].flat(), []);
  return slices;
}

test('the Perfetto trace holds every kernel, whole flows and counters', () => {
  for (const name of ['kineto/v100-resnet50-2021.pt.trace.json.gz', 'kineto/a100-graphs-nccl-5streams.pt.trace.json.gz', 'nsys/2gpu-nccl-before-trimmed.sqlite']) {
    const slices = perfettoSlices(recording(name));
    const kernels = slices.filter((slice) => WORK.includes(slice.categories[0]));
    assert.equal(kernels.length, expected[name].kernels);
    assert.equal(sum(kernels.map((slice) => slice.length)), expected[name].kernel_ns);
    const begun = slices.flatMap((slice) => slice.flows).sort();
    assert.ok(begun.length > kernels.length / 2);
    assert.deepEqual(slices.flatMap((slice) => slice.endedFlows).sort(), begun);
    assert.ok(slices.some((slice) => slice.type === 4 && slice.value > 0));
  }
  const kernels = perfettoSlices(OVERLAPPING).filter((slice) => slice.categories[0] === 'kernel');
  assert.deepEqual(kernels.map((slice) => [slice.name, slice.length / 1000]), [['a', 1000], ['b', 1000], ['c', 10], ['d', 0]]);
});

test('pprof and folded give GPU time by stack, range and kernel', () => {
  const name = recordStarvedScript();
  const profile = Profile.decode(gunzipSync(readFileSync(written('.pb.gz', 'export', name, '--to', 'pprof'))));
  const text = (id) => profile.stringTable.strings[Number(id)];
  const functionAt = (id) => profile.function[Number(profile.location[Number(id) - 1].line[0].functionId) - 1];
  assert.deepEqual(profile.sampleType.map((type) => text(type.unit)), ['count', 'nanoseconds']);
  assert.equal(profile.sample.length, 1);
  const [{ locationId, value }] = profile.sample;
  assert.deepEqual(locationId.map((id) => text(functionAt(id).name)), ['work', 'compute', 'train', '<module>']);
  assert.equal(value[0], 5 * 10);
  assert.match(readFileSync(written('.txt', 'export', name, '--to', 'folded'), 'utf8'),
    new RegExp(`^<module> \\(starved\\.py:\\d+\\);train \\(starved\\.py:\\d+\\);compute;work ${value[1]}\\n$`));

  const path = 'kineto/a100-event-sync-3streams.pt.trace.json.gz';
  const lines = readFileSync(written('.txt', 'export', recording(path), '--to', 'folded'), 'utf8').trim().split('\n');
  assert.equal(sum(lines.map((line) => Number(line.split(' ').at(-1)))), expected[path].busy_ns);
});
