use pawmark_source::Granularity::Function;

use crate::project::Project;

const VIEW: &str = "web/view.jsx";
const CART: &str = "web/cart.ts";

pub const PROJECT: Project = Project {
    files: &[
        (
            VIEW,
            r#"import { VAT as TAX } from './prices';
import limits from './limits.js';

app.get('/cart', (request, response) => {
  response.send(parse(1));
});

const api = {
  list() {
    return limits.most;
  },
};

export function View({ items }) {
  const [open, setOpen] = useState(2);
  return (
    <p title="all">
      <b>{TAX}</b> <i>due</i>
      <button onClick={() => {
        setOpen(3);
      }}>Pay now</button>
    </p>
  );
}

const rows = (items) => `<ul>${items.map((item) => {
  return item.row(4);
})} </ul>`;

function leave() {
  return 5;
}
"#,
        ),
        (
            CART,
            r#"import type { Id } from './ids';
import { Size } from './tax';

interface Line { price: number }
type Lines = Line[];

export class Cart {
  items = <string[]>[];

  constructor(private id: string) {
    this.items.push('first');
  }

  get size(): number { return Size.Large; }
  set size(value: number) { this.resize(value); }

  @Get('/total')
  total(): number {
    const lines: Lines = load(6);
    return lines.length;
  }
}
"#,
        ),
        ("web/prices.ts", "export { RATE as VAT, Size } from './tax';\n"),
        (
            "web/tax.ts",
            "const BASE = 18;\nconst open = 0;\nexport const RATE = BASE + 1;\nexport const enum Size { Small, Large }\n",
        ),
        ("web/limits.js", "export default { most: 99 };\n"),
        ("web/classic.js", "function start() {\n  return 7;\n}\n"),
    ],
    sites: &[
        ("route", VIEW, ("", &["response.send"])),
        ("list", VIEW, ("list", &["limits.most"])),
        ("view", VIEW, ("", &["useState"])),
        ("click", VIEW, ("", &["setOpen(3)"])),
        ("rows", VIEW, ("rows", &["const rows"])),
        ("row", VIEW, ("", &["item.row"])),
        ("leave", VIEW, ("leave", &["return 5"])),
        ("size", CART, ("get size", &["Size.Large"])),
        ("total", CART, ("total", &["load(6)"])),
    ],
};

#[test]
fn sites_stand_for_their_functions() {
    PROJECT.check_functions(
        VIEW,
        &[
            (("", &["response.send"]), r#"get("/cart")"#),
            (("", &["app.get"]), r#"get("/cart")"#),
            (("", &["limits.most"]), "api.list"),
            (("", &["setOpen(3)"]), "View.onClick"),
            (("View", &["<button"]), "View"),
            (("", &["item.row"]), "rows.<map>"),
            (("", &["import limits", "app.get"]), ""),
            (("leave", &["useState"]), "whole"),
        ],
    );
    PROJECT.check_functions(
        CART,
        &[
            (("Cart", &["'first'"]), "Cart.constructor"),
            (("set size", &["resize"]), "Cart.size(set)"),
            (("total", &[]), "Cart.total"),
        ],
    );
}

#[test]
fn bodies_and_shapes_are_told_apart() {
    PROJECT.check(
        Function,
        &[
            ("parse(1)", "parse(2)", "route"),
            ("setOpen(3)", "setOpen(4)", "click"),
            ("row(4)", "row(5)", "row"),
            (" </ul>", "</ul>", "rows row"),
            ("</b> <i>", "</b><i>", "view click"),
            ("Pay now", "Pay  now", "view click"),
            ("      <b>", "\n  <b>", ""),
            ("return 5", "return\n5", "leave"),
            ("'first'", "'second'", "size total"),
            ("(request, response)", "(error, request, response, next)", "view.jsx"),
            ("function leave", "async function leave", "view.jsx"),
            ("import limits", "/** @jsx h */\nimport limits", "view.jsx"),
            ("'/total'", "'/sum'", "cart.ts"),
        ],
    );
}

#[test]
fn helpers_and_types_are_quiet() {
    PROJECT.check(
        Function,
        &[
            ("function leave", "function added() {}\nfunction leave", ""),
            ("function leave", "const added = () => 1;\nfunction leave", ""),
            ("function leave", "function parse() {}\nfunction leave", "route"),
            ("function leave", "function load() {}\nfunction leave", ""),
            ("function start", "function load() {}\nfunction start", "total"),
            ("function leave", "export function added() {}\nfunction leave", "view.jsx"),
            ("  get size", "  #added() {}\n  private other() {}\n  get size", ""),
            ("  get size", "  static added() {}\n  get size", "cart.ts"),
            ("  get size", "  @Post() private added() {}\n  get size", "cart.ts"),
            ("price: number", "price: bigint", "total"),
            ("'./ids'", "'./keys'", ""),
        ],
    );
}

#[test]
fn what_bundlers_inline_spreads_through_aliases() {
    PROJECT.check(
        Function,
        &[
            ("BASE = 18", "BASE = 19", "view click tax.ts"),
            ("open = 0", "open = 1", "tax.ts"),
            ("Small, Large", "Large, Small", "size tax.ts"),
            ("RATE as VAT", "OTHER as VAT", "view click size prices.ts tax.ts"),
            ("most: 99", "most: 98", "list limits.js"),
            ("most: 99", "most: ", "list limits.js"),
        ],
    );
}
