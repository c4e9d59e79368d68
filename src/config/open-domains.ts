/** Domains under which a provider names its customers' machines, or which have lapsed. */
const OPEN_DOMAINS = [
  'aliyuncs.com',
  'amazonaws.com',
  'baidubce.com',
  'bceapp.com',
  'bcebos.com',
  'cloudapp.azure.com',
  'googleusercontent.com',
  'hn.kd.ny.adsl',
  'hwclouds-dns.com',
  'myqcloud.com',
  'neevabot.com',
  'yandexcloud.net',
  'your-server.de',
];

/** Such as com.cn, under which anyone can register a domain. */
const REGISTRY = /^(co|com|net|org)\.[a-z]{2}$/;

/** Whether a stranger can get a name, confirmed both ways, that a crawler's `domains` entry would accept. */
export function isOpenDomain(domain: string): boolean {
  const overlaps = (open: string): boolean => `.${domain}`.endsWith(`.${open}`) || open.endsWith(`.${domain}`);
  return REGISTRY.test(domain) || OPEN_DOMAINS.some(overlaps);
}
