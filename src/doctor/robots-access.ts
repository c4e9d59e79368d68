import type { Policy } from '../config/schema.ts';
import type { Robots, RobotsLine, RobotsRule } from '../robots/robots.ts';
import { isMajor, searchEngines } from './engines.ts';
import { type CheckResult, groupedBy, listed, problem, quoted } from './finding.ts';

/** Stands for the pages that no line names. */
const ANY_PAGE = '/zq7/zq7.html';
/** Baidu's web search needs these too, and each may have a group of its own. */
const BAIDU_VARIANTS = ['Baiduspider-render', 'Baiduspider-mobile'];

export const cited = ({ number, text }: RobotsLine): string => `line ${number} (${quoted(text)})`;

interface Reader {
  readonly name: string;
  readonly tokens: readonly string[];
  readonly major: boolean;
}

interface Block {
  readonly reader: Reader;
  readonly line: RobotsRule;
  readonly from: string;
  readonly blocks: boolean;
}

function blockOf(robots: Robots, reader: Reader, target: string): Block | undefined {
  const [home, other, asked] = ['/', ANY_PAGE, target].map((path) => {
    const { allowed, line } = robots.readTarget(reader.tokens, path);
    return allowed ? undefined : line;
  });
  const opens = robots
    .groupsFor(reader.tokens)
    .some(({ rules }) => rules.some(({ allow, pattern }) => allow && pattern));
  const rest = opens ? 'all but the pages that an Allow line names' : 'the whole site';
  if (home) return { reader, line: home, from: other ? rest : 'the home page', blocks: reader.major };
  if (asked) return { reader, line: asked, from: target, blocks: reader.major };
  return other && { reader, line: other, from: rest, blocks: false };
}

/** Which search engines the file shuts out, and by which line. */
export function shutOut(policy: Policy, robots: Robots, target: string): CheckResult[] {
  const engines = searchEngines(policy)
    .filter(({ robotsTokens }) => robotsTokens.length > 0)
    .map((crawler): Reader => ({ name: crawler.name, tokens: crawler.robotsTokens, major: isMajor(crawler) }));
  const variants = BAIDU_VARIANTS.filter(
    (name) => robots.groupsFor(name)[0] !== robots.groupsFor('Baiduspider')[0],
  ).map((name): Reader => ({ name, tokens: [name], major: true }));
  const blocks = [...engines, ...variants].flatMap((reader) => blockOf(robots, reader, target) ?? []);
  return groupedBy(blocks, ({ line, from }) => `${line.number} ${from}`).map((group) => {
    const { line, from, reader } = group[0];
    const shared = robots.groups.find(({ rules }) => rules.includes(line))?.agents.some(({ name }) => name === '*');
    const exception = shared ? `, or add a group such as "User-agent: ${reader.tokens[0]}" with "Allow: /"` : '';
    return problem(
      group.some((block) => block.blocks),
      'robots-shuts-out',
      `${listed(group.map((block) => block.reader.name))}: shut out of ${from} by ${cited(line)}.`,
      `Remove or narrow that line${exception}. A search engine may take days or weeks to notice.`,
    );
  });
}
