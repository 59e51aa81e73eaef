// BullMQ's side of the benchmark: it works the queues, and answers one JSON
// request on each line of its input. See bullmq.go and load.go for the fields.
import http from 'node:http';
import readline from 'node:readline';
import { Queue, Worker } from 'bullmq';
import Redis from 'ioredis';

const role = JSON.parse(process.argv[2]);
const connect = () => new Redis(`redis://${role.address}`, { maxRetriesPerRequest: null });

// node:http with kept connections costs far less than fetch.
const agent = new http.Agent({ keepAlive: true, maxFreeSockets: 1024 });

function post({ data: { url, body } }) {
  return new Promise((resolve, reject) => {
    http
      .request(url, { method: 'POST', agent }, (response) => {
        const status = response.statusCode;
        response.resume().on('end', () => (status === 200 ? resolve() : reject(new Error(`the sink answered ${status}`))));
      })
      .on('error', reject)
      .end(body);
  });
}

const queues = new Map();
for (const name of role.queues) {
  queues.set(name, new Queue(name, { connection: connect() }));
  await new Worker(name, post, { connection: connect(), concurrency: 200 }).waitUntilReady();
}

function job(plan, i) {
  // BullMQ adds the delay to the timestamp, so naming both gives the exact due time.
  const timestamp = Date.now();
  const delay = Math.max(0, plan.start + i * plan.step - timestamp);
  return { name: 'post', data: { url: plan.url, body: `job=${plan.first + i}` }, opts: { timestamp, delay } };
}

// create is drive of load.go, which cannot call a JavaScript library.
async function create(plan, { size, callers }) {
  const queue = queues.get(plan.queue);
  const calls = [];
  let taken = 0;
  async function caller() {
    while (taken < plan.count) {
      const from = taken;
      taken = Math.min(from + size, plan.count);
      const began = performance.now();
      if (size === 1) {
        const { name, data, opts } = job(plan, from);
        await queue.add(name, data, opts);
      } else {
        await queue.addBulk(Array.from({ length: taken - from }, (_, i) => job(plan, from + i)));
      }
      calls.push(performance.now() - began);
    }
  }
  const start = performance.now();
  await Promise.all(Array.from({ length: callers }, caller));
  return { total: performance.now() - start, calls };
}

async function counts() {
  const total = { pending: 0, done: 0 };
  for (const queue of queues.values()) {
    const { delayed, waiting, completed } = await queue.getJobCounts('delayed', 'waiting', 'completed');
    total.pending += delayed + waiting;
    total.done += completed;
  }
  return total;
}

console.log('true');
for await (const line of readline.createInterface({ input: process.stdin })) {
  const { plan, pace } = JSON.parse(line);
  const reply = await (plan ? create(plan, pace) : counts()).catch((error) => ({ error: String(error) }));
  console.log(JSON.stringify(reply));
}
process.exit(0);
