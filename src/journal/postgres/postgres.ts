/** The journal's way to PostgreSQL. This folder and the driver are a bundle of their own, which SQLite never loads. */
import {
  type BinaryOperationNode,
  type Dialect,
  OperatorNode,
  PostgresAdapter,
  PostgresIntrospector,
  PostgresQueryCompiler,
} from "kysely";
import { brokenEnvironment } from "../../host/errors.js";
import type { Server } from "../server.js";
import { addressOf, LACKS_TLS, problemOf, reasonOf } from "./address.js";
import { Session } from "./driver.js";
import { Link } from "./link.js";
import { Owners } from "./owners.js";
import { SERVER_TABLES, translate } from "./tables.js";

/** Kysely then hands out the connection to one user at a time. */
class OneConnection extends PostgresAdapter {
  override get supportsMultipleConnections() {
    return false;
  }
}

/** SQLite takes `in ()`, and PostgreSQL does not. */
class Compiler extends PostgresQueryCompiler {
  protected override visitBinaryOperation(node: BinaryOperationNode): void {
    const { operator, rightOperand: list } = node;
    const isEmpty = "values" in list && Array.isArray(list.values) && list.values.length === 0;
    if (isEmpty && OperatorNode.is(operator)) this.append(String(operator.operator === "not in"));
    else super.visitBinaryOperation(node);
  }
}

/** A server that is away now is an error. One that goes away later is waited for. */
export async function connect(url: string, tell: (news: string) => void = () => {}): Promise<Server> {
  const address = addressOf(url);
  const { label } = address;
  let isAway = false;
  const onOutage = (cause: Error | null) => {
    const news = cause ? `cannot be reached: ${reasonOf(cause)}. Waiting for it; nothing is lost.` : "is back.";
    if (isAway === !cause) tell(`The database ${label} ${news}`);
    isAway = cause !== null;
  };
  const link = new Link(address, onOutage);
  await link
    .connect()
    .catch((error) => {
      if (!address.plain || !LACKS_TLS.test(error.message)) throw error;
      address.connection = address.plain;
      return link.connect();
    })
    .catch((error) => {
      throw problemOf(error, address);
    });
  const dialect: Dialect = {
    createDriver: () => new Session(link),
    createAdapter: () => new OneConnection(),
    createQueryCompiler: () => new Compiler(),
    createIntrospector: (database) => new PostgresIntrospector(database),
  };
  return {
    label,
    connection: address.connection,
    isPooled: link.isPooled,
    dialect,
    owners: new Owners(new Link(address, onOutage)),
    hasFormat: "select 1 from pg_tables where schemaname = 'autoloop' and tablename = 'format'",
    async statements(pending, isNew) {
      const { server_encoding: encoding } = (await link.send("show server_encoding")).rows[0];
      if (encoding === "UTF8") return [...(isNew ? SERVER_TABLES : []), ...pending].flatMap(translate);
      const next = "Make one with `createdb --encoding UTF8 --template template0`.";
      throw brokenEnvironment("database_refused", `The database ${label} is in ${encoding}, and not UTF8.`, next);
    },
    explain: (error) => (error.name === "AutoloopError" ? error : problemOf(error, address)),
  };
}
