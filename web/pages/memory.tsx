import { go, here, type Query } from "../address.js";
import { Ask } from "../parts/actions.js";
import { Await, Empty, Facts, Heading, Pager, ProjectPicker, Said, Time } from "../parts/basics.js";
import { act, useView, type View } from "../server.js";
import { capital } from "../words.js";

export function MemoryPage({ project, search, skip }: Query) {
  const view = useView("memory", { project, search, skip });
  return (
    <>
      <Heading title="Memory" below="What agents and you have noted down. Later runs in the project are told it.">
        <input
          type="search"
          aria-label="Search memory"
          placeholder="Search"
          defaultValue={search}
          onChange={({ currentTarget }) => go(here({ search: currentTarget.value, skip: null }))}
        />
        {view.data && <ProjectPicker {...view.data} />}
      </Heading>
      <Await view={view}>
        {({ entries, older, project }) =>
          entries.length === 0 ? (
            <Empty title={search ? "Nothing matches" : "Nothing is remembered yet"}>
              Agents add to it as they work. To add your own: <code>autoloop memory add learning "text"</code>
            </Empty>
          ) : (
            <div>
              <ul class="panel rows">
                {entries.map((entry) => (
                  <Entry key={entry.id} entry={entry} project={project} />
                ))}
              </ul>
              <Pager older={older} by="skip" />
            </div>
          )
        }
      </Await>
    </>
  );
}

function Entry({ entry, project }: { entry: View<"memory">["entries"][0]; project: string }) {
  const { id, type, created } = entry;
  const text = type === "meta" ? `${entry.key}: ${entry.value}` : entry.text;
  const origin = type === "learning" ? entry.source : type === "preference" && entry.category;
  return (
    <li class="row">
      <div class="row-main">
        <p dir="auto">
          <Said text={text} />
        </p>
        <Facts of={[capital(type), origin, id, Date.parse(created) > 0 && <Time at={created} />]} />
      </div>
      <Ask
        label="Forget"
        look="quiet"
        title="Forget this?"
        confirm="Forget it"
        isDestructive
        work={() => act("forget", { project, id }).then(() => "Forgotten.")}
      >
        <blockquote>{text}</blockquote>
        <p>No later run is told it. This cannot be undone.</p>
      </Ask>
    </li>
  );
}
