import dns from 'node:dns';

/** Loaded with --import, in place of the system's resolver. Names under v6.test have only ::1, others only 127.0.0.1. */
dns.lookup = (name, ...rest) => {
  const done = rest.pop();
  const [options = {}] = rest;
  const found = name.endsWith('.v6.test') ? { address: '::1', family: 6 } : { address: '127.0.0.1', family: 4 };
  process.nextTick(() => {
    if (options.family && options.family !== found.family) done(Object.assign(new Error(name), { code: 'ENOTFOUND' }));
    else if (options.all) done(null, [found]);
    else done(null, found.address, found.family);
  });
};
