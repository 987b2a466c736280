// Writes src/schema.ts from the API document. With --check it fails if that file is out of date.

import { readFileSync, writeFileSync } from "node:fs";
import process from "node:process";
import { URL } from "node:url";
import { parseArgs } from "node:util";

import openapiTS, { astToString } from "openapi-typescript";

/** @typedef {Record<string, unknown>} Node */
/** @typedef {{ responses: Node }} Operation */
/** @typedef {{ paths: Record<string, Record<string, Operation>>, components: { schemas: Record<string, Node> } }} Api */

const TARGET = new URL("../src/schema.ts", import.meta.url);
const { values } = parseArgs({ options: { check: { type: "boolean" }, document: { type: "string" } } });

/** @type {unknown} */
const parsed = JSON.parse(
  readFileSync(values.document ?? new URL("../../../docs/openapi.json", import.meta.url), "utf8"),
);
const api = /** @type {Api} */ (parsed);
const { schemas } = api.components;

/**
 * @param {unknown} value
 * @returns {Node[]} Every object in `value`, at any depth.
 */
function nodesIn(value) {
  if (typeof value !== "object" || value === null) return [];
  return [/** @type {Node} */ (value), ...Object.values(value).flatMap(nodesIn)];
}

const operations = Object.values(api.paths).flatMap((methods) => Object.values(methods));
const inAnswers = new Set(nodesIn(operations.map((operation) => operation.responses)));
for (const { $ref } of inAnswers) {
  if (typeof $ref === "string") for (const node of nodesIn(schemas[$ref.split("/").at(-1) ?? ""])) inAnswers.add(node);
}

for (const node of nodesIn(api)) {
  // A later server may answer with a value that is not listed. `string & {}` says so, and keeps completion.
  if (inAnswers.has(node) && Array.isArray(node.enum)) {
    node.anyOf = [{ enum: node.enum }, { $ref: "#/components/schemas/LaterValue" }];
    delete node.enum;
    delete node.type;
  }
  // A request may give a user id as a number, but an answer never does.
  if (!inAnswers.has(node) && node.$ref === "#/components/schemas/UserId") {
    node.type = ["string", "integer"];
    delete node.$ref;
  }
}
schemas.UserId = { type: "string" };
schemas.LaterValue = { type: "string" };
// Every error is a `Problem`, which the client throws.
for (const operation of operations) {
  operation.responses = Object.fromEntries(Object.entries(operation.responses).filter(([status]) => status < "400"));
}

const nodes = await openapiTS(JSON.stringify(api), { emptyObjectsUnknown: true, defaultNonNullable: false });
const types = astToString(nodes)
  .replace("LaterValue: string;", "LaterValue: string & {};")
  .replaceAll(/^ +(get|put|post|delete|options|head|patch|trace)\?: never;\n/gm, "");
const text = `// Generated from docs/openapi.json by \`npm run generate\`. Do not edit.\n\n${types}`;

if (!values.check) {
  writeFileSync(TARGET, text);
} else if (readFileSync(TARGET, "utf8") !== text) {
  process.stderr.write("src/schema.ts differs from docs/openapi.json. Run `npm run generate` in clients/typescript.\n");
  process.exitCode = 1;
}
