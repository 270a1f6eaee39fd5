// The floor for the hub: node:http and a commit for each event, with no keys, rules or checks. Plain CommonJS, since
// the TypeScript stripper and the ESM loader would add to its memory. So would `import` of node:http, which loads undici.
const { createServer } = process.getBuiltinModule("node:http");
const { DatabaseSync } = process.getBuiltinModule("node:sqlite");

const [file, agent] = process.argv.slice(2);
const database = new DatabaseSync(file);
database.exec(`pragma journal_mode = wal; pragma synchronous = full;
  create table events (id integer primary key, key text unique, data text)`);
const insert = database.prepare("insert into events (key, data) values (?, ?)");

const server = createServer((request, response) => {
  if (request.method === "GET") return setTimeout(() => response.end('{"card":null}'), 50_000);
  let body = "";
  request.on("data", (chunk) => {
    body += chunk;
  });
  request.on("end", () => {
    const { id, type } = JSON.parse(body);
    const { lastInsertRowid } = insert.run(id, body);
    if (type === "work") process.getBuiltinModule("node:child_process").spawn(agent, { stdio: "ignore" });
    response.end(JSON.stringify({ event: lastInsertRowid, duplicate: false }));
  });
});
server.listen({ port: 0, host: "127.0.0.1", backlog: 4096 }, () => {
  console.log(`http://127.0.0.1:${server.address().port}/`);
});
