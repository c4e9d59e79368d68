import type { Crawler } from '../config/crawler-schema.ts';
import type { Policy } from '../config/schema.ts';

/** To shut out one of these is an error. The smaller engines are often shut out on purpose, which earns a warning. */
const MAJOR: readonly string[] = [
  'baiduspider',
  'sogou',
  'googlebot',
  'bingbot',
  '360spider',
  'yisouspider',
  'yandexbot',
  'applebot',
  'duckduckbot',
  'yeti',
];

/** From their published lists, so that an `ip` rule can be checked where those lists cannot be fetched. */
export const USUAL_NETWORKS: Readonly<Record<string, readonly string[]>> = {
  googlebot: ['66.249.66.0/27'],
  bingbot: ['157.55.39.0/24', '207.46.13.0/24', '40.77.167.0/24'],
};

/** Milliseconds between pages from which a pace costs a site its place in an index. */
export const HARMFUL_INTERVAL = 60_000;

export const isMajor = ({ id }: Crawler): boolean => MAJOR.includes(id);

/** The major ones first. A crawler that also gathers training data is not missed by those who refuse it. */
export function searchEngines({ crawlers }: Policy): Crawler[] {
  const all = new Set([...MAJOR.flatMap((id) => crawlers.get(id) ?? []), ...crawlers.values()]);
  return [...all].filter(
    (crawler) => isMajor(crawler) || (crawler.kind.includes('search') && !crawler.kind.includes('ai-training')),
  );
}

export interface Agent {
  readonly name: string;
  readonly userAgent: string;
  readonly address: string;
  /** Undefined for a browser. */
  readonly crawler?: string;
}

const BAIDU_PAGE = '+http://www.baidu.com/search/spider.html';
const SOGOU_PAGE = '+http://www.sogou.com/docs/help/webmasters.htm#07';
const PERSON = { address: '203.0.113.10' };
const BAIDU = { crawler: 'baiduspider', address: '116.179.32.101' };
const SOGOU = { crawler: 'sogou', address: '49.7.20.129' };

export const BROWSER: Agent = {
  ...PERSON,
  name: 'a browser',
  userAgent:
    'Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36',
};

export const BAIDU_PC: Agent = {
  ...BAIDU,
  name: 'Baiduspider PC',
  userAgent: `Mozilla/5.0 (compatible; Baiduspider/2.0; ${BAIDU_PAGE})`,
};

/** A site may serve each sort of device its own page, so a crawler is compared with a browser on the same sort. */
export const DEVICES: readonly { readonly browser: Agent; readonly crawlers: readonly Agent[] }[] = [
  {
    browser: BROWSER,
    crawlers: [
      BAIDU_PC,
      {
        ...BAIDU,
        name: 'Baiduspider-render',
        userAgent: `Mozilla/5.0 (compatible; Baiduspider-render/2.0; ${BAIDU_PAGE})`,
      },
      { ...SOGOU, name: 'Sogou PC', userAgent: `Sogou web spider/4.0(${SOGOU_PAGE})` },
      {
        crawler: 'googlebot',
        address: '66.249.66.1',
        name: 'Googlebot',
        userAgent: 'Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)',
      },
      {
        crawler: 'bingbot',
        address: '157.55.39.1',
        name: 'Bingbot',
        userAgent: 'Mozilla/5.0 (compatible; bingbot/2.0; +http://www.bing.com/bingbot.htm)',
      },
    ],
  },
  {
    browser: {
      ...PERSON,
      name: 'an Android browser',
      userAgent:
        'Mozilla/5.0 (Linux; Android 10; K) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Mobile Safari/537.36',
    },
    crawlers: [
      {
        ...BAIDU,
        name: 'Baiduspider mobile',
        userAgent: `Mozilla/5.0 (Linux;u;Android 4.2.2;zh-cn;) AppleWebKit/534.46 (KHTML,like Gecko)Version/5.1 Mobile Safari/10600.6.3 (compatible; Baiduspider/2.0;${BAIDU_PAGE})`,
      },
    ],
  },
  {
    browser: {
      ...PERSON,
      name: 'an iPhone browser',
      userAgent:
        'Mozilla/5.0 (iPhone; CPU iPhone OS 18_6 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/18.6 Mobile/15E148 Safari/604.1',
    },
    crawlers: [
      {
        ...BAIDU,
        name: 'Baiduspider-render mobile',
        userAgent: `Mozilla/5.0 (iPhone;CPU iPhone OS 9_1 like Mac OS X) AppleWebKit/601.1.46 (KHTML, like Gecko)Version/9.0 Mobile/13B143 Safari/601.1 (compatible; Baiduspider-render/2.0; ${BAIDU_PAGE})`,
      },
      {
        ...SOGOU,
        name: 'Sogou mobile',
        userAgent: `Mozilla/5.0 (iPhone; CPU iPhone OS 6_0 like Mac OS X) AppleWebKit/536.26 (KHTML, like Gecko) Version/6.0 Mobile/10A5376e Safari/8536.25(compatible; Sogou web spider/4.0; ${SOGOU_PAGE})`,
      },
    ],
  },
];

export const CRAWLER_AGENTS: readonly Agent[] = DEVICES.flatMap(({ crawlers }) => crawlers);
