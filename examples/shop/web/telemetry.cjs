// Has OpenTelemetry carry the baggage from each request to the calls that it makes.
"use strict";

const { HttpInstrumentation } = require("@opentelemetry/instrumentation-http");
const { NodeTracerProvider } = require("@opentelemetry/sdk-trace-node");

new NodeTracerProvider().register();
new HttpInstrumentation().enable();
