/** Text that is already safe as HTML. Everything else that enters a template is escaped. */
export class Markup {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }
}

export type Content = Markup | string | number | false | undefined | readonly Content[];

function written(content: Content): string {
  if (content instanceof Markup) return content.text;
  if (Array.isArray(content)) return content.map(written).join('');
  if (content === undefined || content === false) return '';
  return String(content).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

export function html(strings: TemplateStringsArray, ...values: Content[]): Markup {
  return new Markup(strings.map((text, index) => text.replace(/\n\s*/g, '\n') + written(values[index])).join(''));
}

export interface Column<Row> {
  title: string;
  cell(row: Row): Content;
  /** `number` aligns right; `wide` is left out on a phone. */
  style?: 'number' | 'wide' | 'number wide';
}

export function table<Row>(label: string, columns: Column<Row>[], rows: readonly Row[]): Markup {
  const head = columns.map(({ title, style }) => html`<th scope="col" class="${style}">${title}</th>`);
  const body = rows.map(
    (row) => html`<tr>${columns.map(({ cell, style }) => html`<td class="${style}">${cell(row)}</td>`)}</tr>`,
  );
  return html`<table aria-label="${label}"><thead><tr>${head}</tr></thead><tbody>${body}</tbody></table>`;
}

export function section(id: string, title: string, lead: string, body: Content): Markup {
  return html`<section id="${id}" aria-labelledby="${id}-title">
    <h2 id="${id}-title">${title}</h2>${lead && html`<p class="lead">${lead}</p>`}${body}
  </section>`;
}
