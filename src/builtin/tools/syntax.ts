/** Finds code by its syntax tree, so that comments and strings do not count. */
import { extname } from "node:path";
import type { SgNode } from "@ast-grep/napi";
import * as v from "valibot";
import { listSome, oneLine } from "../../core/format.js";
import { orElse } from "../../host/files.js";
import type { Tool } from "../tool.js";
import { defineTool, maybe } from "./define.js";
import { readWhole } from "./disk.js";
import { nativeLibrary } from "./library.js";
import { listing } from "./long-output.js";
import type { Reach } from "./reach.js";
import { type Hit, ripgrep } from "./ripgrep.js";

const MOST_FILES = 300;
const LONGEST_SOURCE = 2 ** 20;

const JS =
  "function_declaration generator_function_declaration class_declaration method_definition variable_declarator";
const TS = `${JS} public_field_definition abstract_class_declaration interface_declaration type_alias_declaration enum_declaration method_signature abstract_method_signature function_signature internal_module`;
const C =
  "function_definition declaration field_declaration struct_specifier union_specifier enum_specifier type_definition preproc_def preproc_function_def";

/** Each grammar's file endings, and the kinds of node that define something. Those in lower case are packages. */
const GRAMMARS: Record<string, [endings: string, definitions: string]> = {
  JavaScript: ["js jsx mjs cjs", `${JS} field_definition`],
  TypeScript: ["ts mts cts", TS],
  Tsx: ["tsx", TS],
  python: ["py pyi", "function_definition class_definition"],
  go: ["go", "function_declaration method_declaration type_spec type_alias method_elem"],
  rust: [
    "rs",
    "function_item function_signature_item struct_item enum_item union_item trait_item impl_item type_item mod_item const_item static_item macro_definition",
  ],
  java: [
    "java",
    "class_declaration interface_declaration enum_declaration record_declaration annotation_type_declaration method_declaration constructor_declaration",
  ],
  kotlin: ["kt kts", "class_declaration object_declaration function_declaration type_alias"],
  c: ["c", C],
  cpp: ["h cc cpp cxx hh hpp hxx", `${C} class_specifier namespace_definition alias_declaration`],
};
/** Each grammar has some of these. */
const NAME_KINDS = [
  ..."simple type field property private_property shorthand_property shorthand_field namespace package interpolated"
    .split(" ")
    .map((sort) => `${sort}_identifier`),
  "shorthand_property_identifier_pattern",
  "identifier",
];
const ENDINGS = Object.values(GRAMMARS).flatMap(([endings]) => endings.split(" "));

let napi: typeof import("@ast-grep/napi") | undefined;

function parser() {
  if (napi) return napi;
  const loaded = nativeLibrary<typeof import("@ast-grep/napi")>("@ast-grep/napi");
  const packaged = Object.keys(GRAMMARS).filter((name) => name === name.toLowerCase());
  // It can be told only once in a process.
  loaded.registerDynamicLanguage(
    Object.fromEntries(
      packaged.map((name) => [
        name,
        nativeLibrary<{ libraryPath: string; extensions: string[] }>(`@ast-grep/lang-${name}`),
      ]),
    ),
  );
  napi = loaded;
  return napi;
}

const isName = (node: SgNode) => NAME_KINDS.includes(String(node.kind()));

/** C wraps a name in declarators, and Kotlin's grammar has no fields. */
function nameOf(node: SgNode): SgNode | undefined {
  if (node.isLeaf()) return node;
  const inner = node.field("declarator") ?? node.field("name") ?? node.field("property") ?? node.field("type");
  const next = inner ?? node.children().find((child) => isName(child) || /declarator$/.test(String(child.kind())));
  return next && nameOf(next);
}

/** Leaves out local variables, plain fields, and a mere mention of a struct. */
function isDefinition(node: SgNode): boolean {
  const kind = String(node.kind());
  if (kind.endsWith("_specifier")) return Boolean(node.field("body") && node.field("name"));
  if (/^(field_)?declaration$/.test(kind))
    return Boolean(node.field("declarator")?.find({ rule: { kind: "function_declarator" } }));
  if (!/variable_declarator|field_definition/.test(kind)) return true;
  const isCode = /^(arrow_function|function_expression|generator_function|class)$/.test(
    `${node.field("value")?.kind()}`,
  );
  return isCode || /^(program|export_statement)$/.test(`${node.parent()?.parent()?.kind()}`);
}

type Query = { find: "outline" | "definition" | "references"; name?: string | null | undefined };

async function rowsOf({ real, name: file }: Hit, { find, name }: Query): Promise<string[] | null> {
  const grammar = Object.entries(GRAMMARS).find(([, [endings]]) => endings.split(" ").includes(extname(real).slice(1)));
  const source = grammar ? orElse(null, () => readWhole(real, file).replace(/^\uFEFF/, "")) : null;
  if (!grammar || source === null || source.length > LONGEST_SOURCE) return null;
  const [language, [, kinds]] = grammar;
  const root = (await parser().parseAsync(language, source)).root();
  const lines = source.split("\n");
  const quoted = (line: number) => oneLine(lines[line] ?? "", 160);
  if (find === "references") {
    const any = NAME_KINDS.filter((kind) => parser().kind(language, kind)).map((kind) => ({ kind }));
    const uses = root.findAll({ rule: { regex: `^${name?.replaceAll("$", "\\$")}$`, any } });
    return [...new Set(uses.map((use) => use.range().start.line))].map(
      (line) => `${file}:${line + 1}: ${quoted(line)}`,
    );
  }
  const definitions = root.findAll({ rule: { any: kinds.split(" ").map((kind) => ({ kind })) } }).filter(isDefinition);
  let enclosingEnds: number[] = [];
  const rows = definitions.flatMap((node) => {
    const [{ start, end }, own] = [node.range(), nameOf(node)];
    enclosingEnds = [...enclosingEnds.filter((index) => index > start.index), end.index];
    const row = `${start.line + 1}-${end.line + Math.sign(end.column)}: ${quoted((own ?? node).range().start.line)}`;
    if (find === "outline") return ["  ".repeat(enclosingEnds.length) + row];
    return own?.text() === name ? [`${file}:${row}`] : [];
  });
  return find === "outline" && rows.length > 0 ? [file, ...rows] : rows;
}

const isIdentifier = (name: string) => /^[\p{L}\p{N}_$#]*$/u.test(name);

export const syntaxTool = (reach: Reach): Tool =>
  defineTool({
    name: "code",
    description:
      "By syntax tree: outline a file or folder, or find a name's definition or references. JS, TS, Python, Go, Rust, Java, Kotlin, C, C++.",
    input: {
      find: v.picklist(["outline", "definition", "references"]),
      name: maybe(v.pipe(v.string(), v.check(isIdentifier, "it must be one identifier, such as parse"))),
      path: maybe(v.string(), "."),
    },
    effect: () => "read",
    summary: ({ find, name, path }) => `code ${find} of ${find === "outline" ? path : name}`,
    async run({ find, name, path }, context) {
      if (find !== "outline" && !name) throw new Error(`Give the name whose ${find} you want.`);
      const args = find === "outline" ? ["--files"] : ["--files-with-matches", "--fixed-strings", `--regexp=${name}`];
      const { hits, isWhole } = await ripgrep({ path, glob: `*.{${ENDINGS}}`, args }, reach, context);
      const [found, unread]: [string[][], string[]] = [[], []];
      for (const hit of hits.slice(0, MOST_FILES)) {
        context.signal.throwIfAborted();
        const rows = await rowsOf(hit, { find, name });
        if (rows) found.push(rows);
        else unread.push(hit.name);
      }
      const note = `\n[Not parsed, being in another language, over 1 MB or not UTF-8: ${listSome(unread)}. Use grep.]`;
      return {
        text: listing(found.flat(), isWhole && hits.length <= MOST_FILES, context) + (unread.length ? note : ""),
      };
    },
  });
