// Hands out the client, and passes its calls on to the other services.
"use strict";

const { readFile } = require("node:fs/promises");
const http = require("node:http");
const path = require("node:path");

/** @type {Record<string, string>} */
const TYPES = { ".css": "text/css", ".html": "text/html", ".mjs": "text/javascript" };

/** @param {string} service @param {string} route @param {http.ServerResponse} response */
function forward(service, route, response) {
  const port = process.env[`${service.toUpperCase()}_PORT`];
  http
    .get({ host: "127.0.0.1", port, path: route }, (answer) => {
      answer.pipe(response.writeHead(answer.statusCode ?? 502));
    })
    .on("error", () => response.writeHead(502).end());
}

/** @param {string} name @param {http.ServerResponse} response */
async function handOut(name, response) {
  try {
    const body = await readFile(path.join(__dirname, "client", name));
    response.writeHead(200, { "content-type": TYPES[path.extname(name)] }).end(body);
  } catch {
    response.writeHead(404).end();
  }
}

/** @type {http.RequestListener} */
function serve({ url = "/" }, response) {
  const [, service, route] = /^\/api\/(catalog|orders|shipping)(\/.*)/.exec(url) ?? [];
  if (service) forward(service, route, response);
  else handOut(path.basename(url) || "index.html", response);
}

http.createServer(serve).listen(Number(process.env.WEB_PORT), "127.0.0.1");
