// Carries loopback connections over standard input and output. ../relay.py describes the lines.
const open = new Map();
let count = 0;
const say = (id, text) => process.stdout.write(`${id} ${text}\n`);

const server = require("net").createServer({ allowHalfOpen: true }, (client) => {
  const id = String(++count);
  open.set(id, client);
  say(id, "+");
  client.on("data", (data) => say(id, data.toString("hex")));
  client.on("end", () => say(id, ""));
  client.on("error", () => say(id, ""));
});
server.listen(0, "127.0.0.1", () => say("port", server.address().port));

const lines = require("readline").createInterface({ input: process.stdin });
lines.on("close", () => process.exit());
lines.on("line", (line) => {
  const [id, data] = line.split(" ");
  if (data) return open.get(id).write(Buffer.from(data, "hex"));
  open.get(id).end();
  open.delete(id);
});
