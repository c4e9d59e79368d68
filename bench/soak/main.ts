import { Argument, Command } from 'commander';
import { printTable } from '../support/table.ts';
import { Rig } from './rig.ts';
import { outcomeOf, SCENARIOS } from './scenarios.ts';

const command = new Command('npm run soak --')
  .description('Floods, faults and reloads against the built gate, on loopback. Needs Linux and redis-server.')
  .addArgument(new Argument('[scenario...]', 'default: all').choices(Object.keys(SCENARIOS)))
  .option('--quick', 'small runs, judged on correctness alone')
  .parse();
const quick = command.opts().quick === true;

for (const [name, scenario] of Object.entries(SCENARIOS)) {
  if (command.args.length > 0 && !command.args.includes(name)) continue;
  const began = performance.now();
  const checks = await Rig.run(scenario, quick);
  const rows = checks.map((check) => [check.what, check.measured, outcomeOf(check, quick)]);
  printTable(`${name} (${((performance.now() - began) / 1000).toFixed(0)} s)`, ['', 'measured', ''], rows);
  if (rows.some((row) => row.includes('FAILED'))) process.exitCode = 1;
}
