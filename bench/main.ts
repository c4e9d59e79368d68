import { readdirSync } from 'node:fs';

const names = readdirSync(new URL('.', import.meta.url))
  .filter((file) => file.endsWith('.ts') && file !== 'main.ts')
  .map((file) => file.slice(0, -3));
const [chosen = 'proxy'] = process.argv.slice(2);

if (chosen !== 'all' && !names.includes(chosen)) {
  console.error(`Usage: npm run bench -- [${names.join(' | ')} | all]`);
  process.exit(2);
}
for (const name of chosen === 'all' ? names : [chosen]) {
  console.log(`\n# ${name}\n`);
  await (await import(`./${name}.ts`)).run();
}
