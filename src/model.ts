export const IDENTITIES = ['anonymous', 'verified', 'spoofed', 'inconclusive', 'unverifiable'] as const;
export type Identity = (typeof IDENTITIES)[number];

/** Its claim was disproved, or may be false by its own doing. */
export function hasFailed(identity: Identity): boolean {
  return identity === 'spoofed' || identity === 'inconclusive';
}

export const ACTIONS = ['allow', 'pace', 'deny', 'tarpit', 'defer'] as const;
export type Action = (typeof ACTIONS)[number];

export function isRefusal(action: Action): boolean {
  return action !== 'allow' && action !== 'pace';
}

export const KINDS = [
  'search',
  'ads',
  'ai-training',
  'ai-search',
  'user-fetch',
  'seo',
  'preview',
  'monitor',
  'archive',
] as const;
export type Kind = (typeof KINDS)[number];

interface Meaning {
  readonly identity: Identity;
  readonly text: string;
  /** The cause may be gone in a minute, so a real crawler is asked to return and is not shut out. */
  readonly transient?: true;
}

const reasons = {
  'no-claim': { identity: 'anonymous', text: 'the request claims to be no known crawler' },

  'dns-confirmed': { identity: 'verified', text: "the address has a name of the crawler's that resolves back to it" },
  'known-network': {
    identity: 'verified',
    text: "the address has a name of the crawler's and is in its known network",
  },
  'in-ranges': { identity: 'verified', text: "the address is in the crawler's ranges" },
  'in-feed': { identity: 'verified', text: "the address is in the crawler's published list" },
  signed: { identity: 'verified', text: "the request has a valid signature of the crawler's" },

  'no-ptr': { identity: 'spoofed', text: 'the address has no reverse DNS name' },
  'wrong-domain': { identity: 'spoofed', text: "the address's reverse DNS name is not the crawler's" },
  'no-forward-record': { identity: 'spoofed', text: "the address's reverse DNS name does not resolve" },
  'forward-mismatch': { identity: 'spoofed', text: "the address's reverse DNS name resolves to another address" },
  'not-listed': { identity: 'spoofed', text: "the address is not in the crawler's list" },
  'local-request': { identity: 'spoofed', text: 'the request came from this machine with no forwarding header' },

  'dns-failed': { identity: 'inconclusive', text: 'DNS gave no answer for the address', transient: true },
  'dns-busy': { identity: 'inconclusive', text: 'too many DNS checks are under way', transient: true },
  'address-unusable': {
    identity: 'inconclusive',
    text: 'the proxy in front gave no usable client address',
    transient: true,
  },
  'address-private': { identity: 'inconclusive', text: 'the client address is a private one', transient: true },
  'address-cdn': {
    identity: 'inconclusive',
    text: 'the client address is that of a CDN which is not trusted',
    transient: true,
  },
  'address-worker': {
    identity: 'inconclusive',
    text: "the request came through a Cloudflare Worker of another zone, which can choose the client's address",
    transient: true,
  },

  'no-method': { identity: 'unverifiable', text: 'the crawler offers no way to check this request' },
  'miss-proves-nothing': {
    identity: 'unverifiable',
    text: 'no proof, but this crawler also comes from unlisted addresses',
  },
  'no-answer': {
    identity: 'unverifiable',
    text: 'the check got no answer, and this crawler also comes from unlisted addresses',
    transient: true,
  },
  'other-pool': { identity: 'unverifiable', text: 'the address belongs to another crawler of the same operator' },
  'feeds-off': { identity: 'unverifiable', text: "fetchFeeds is off, so the crawler's list is not at hand" },
  'known-network-no-ptr': {
    identity: 'unverifiable',
    text: "the address is in the crawler's known network but has no name",
  },
  'known-network-no-answer': {
    identity: 'unverifiable',
    text: "the address is in the crawler's known network but DNS gave no answer",
    transient: true,
  },
  'reported-network': {
    identity: 'unverifiable',
    text: "the address is in a network reported to be the crawler's, and its name does not resolve",
  },
  'feed-unavailable': { identity: 'unverifiable', text: "the crawler's list is missing or stale", transient: true },
  'resolver-broken': { identity: 'unverifiable', text: "the gate's own DNS resolver is not working", transient: true },
  'resolver-unreliable': {
    identity: 'unverifiable',
    text: "the gate's own DNS resolver fails for a known address of this crawler too",
    transient: true,
  },
  'proxy-unlisted': {
    identity: 'unverifiable',
    text: "a proxy that is not in trustedProxies hides the visitors' addresses",
    transient: true,
  },
  'address-disputed': {
    identity: 'unverifiable',
    text: 'the headers of the proxy in front disagree about the client address',
    transient: true,
  },
  'signature-unchecked': {
    identity: 'unverifiable',
    text: "the signature is the crawler's, but the gate cannot tell that it is for this site and this time",
    transient: true,
  },
  'check-error': { identity: 'unverifiable', text: 'the check itself failed', transient: true },
} as const satisfies Record<string, Meaning>;

export type Reason = keyof typeof reasons;
/** The closed set of reasons. Each belongs to one identity. */
export const REASONS: Readonly<Record<Reason, Meaning>> = reasons;

export function isProof(reason: Reason): boolean {
  return REASONS[reason].identity === 'verified';
}

/** One request, as any adapter sees it. */
export interface Visit {
  /** The socket's remote address, as text; undefined on a Unix socket. */
  readonly peer: string | undefined;
  readonly method: string;
  /** Path and query as they came, one character per byte. */
  readonly target: string;
  /** The authority as it came, with any port; '' if there is none. */
  readonly host: string;
  /** Every User-Agent header, joined by ', '; '' if there is none. */
  readonly userAgent: string;
  /** Whether the hop to the gate used TLS. */
  readonly secure: boolean;
  /** Set where the request shows, by other means than a header, that a proxy passed it on. */
  readonly relayed?: boolean;
  /** Takes a lower-case name. Repeated headers are joined by ', '. */
  header(name: string): string | undefined;
}

/** Who a visit is. This is what handlers read as `request.spidergate`. */
export interface Verdict {
  readonly identity: Identity;
  readonly reason: Reason;
  /** The crawler's id, only when verified. */
  readonly crawler: string | undefined;
  /** The id that was claimed, proved or not. */
  readonly claim: string | undefined;
}

/** Times are in milliseconds. A limit that is left out does not apply. */
export interface Pace {
  readonly name: string;
  readonly concurrency?: number | undefined;
  readonly interval: number;
  readonly maxWait: number;
  readonly maxHold: number;
  /** How many requests may wait, per address. */
  readonly maxQueue: number;
  readonly status?: 429 | 503 | undefined;
  readonly total?:
    | {
        readonly concurrency?: number | undefined;
        readonly interval: number;
        readonly claimsOnly?: boolean | undefined;
      }
    | undefined;
  /** `max` is the greatest factor by which the pace slows. */
  readonly backoff?: { readonly latency: number; readonly max: number } | undefined;
}

export interface Upstream {
  /** As the policy spells it. Also the key of its connection pool. */
  readonly text: string;
  /** Scheme, host and port; `http://localhost` for a Unix socket. */
  readonly origin: string;
  readonly socketPath?: string;
}

export type RobotsAnswer = 'allowed' | 'disallowed';

/** What the rules make of a visit. */
export interface Ruling {
  /** The name of the rule that decided; built-in names start with `builtin:`. */
  readonly rule: string;
  readonly action: Action;
  /** Set exactly when the action is `pace`. */
  readonly pace: Pace | undefined;
  /** Set where `pace` has no interval because a crawler is fetching the assets of a page that it renders. */
  readonly asset?: boolean | undefined;
  /** The rule's own upstream, if the visit earned it. */
  readonly upstream: Upstream | undefined;
}

export interface Decision extends Verdict, Ruling {
  /** Undefined unless robots.txt is read, is at hand and binds this visit. */
  readonly robots: RobotsAnswer | undefined;
}

/** A finished visit, as logs, tallies and metrics get it. */
export interface VisitRecord {
  /** When it arrived, in epoch milliseconds. */
  readonly time: number;
  readonly address: string | undefined;
  readonly visit: Visit;
  readonly decision: Decision;
  /** 0 if the client left before any answer. */
  readonly status: number;
  /** Of the answer's body, where known. */
  readonly bytes: number;
  /** Milliseconds spent waiting for a turn. */
  readonly wait: number;
  /** The gate answered in the origin's place: denied, tarpitted, deferred, or given no turn. */
  readonly refused: boolean;
}

export type DnsResult = 'confirmed' | 'negative' | 'failed';

/** Hears what the gate does. It runs on the request's path, so it must be quick and must not throw. */
export interface Observer {
  /** An anonymous visit that was simply allowed. No record is made of those. */
  person(): void;
  /** Every other visit. */
  visit(record: VisitRecord): void;
  dns(result: DnsResult, milliseconds: number): void;
  /** The time to the origin's response headers. */
  origin(status: number, milliseconds: number): void;
  /** A request that was refused before it could be judged. `cause` is from a closed set. */
  badRequest(cause: string): void;
}

/** The part of pino's interface that the gate uses. */
export type Logger = Record<'debug' | 'info' | 'warn' | 'error', (fields: object, message: string) => void>;
