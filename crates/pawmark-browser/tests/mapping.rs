//! In a script, `⟦` opens a function that ran, `⟨` one that did not, and `⟧` closes either.
//! `«1:word»` maps what follows to the first such word of the source with that number.

use pawmark_browser::{Session, Uploads};
use pawmark_report::{Kind, Site, digest};
use serde_json::{Value, json};

const CART: &str = "const paws = '🐾🐾🐾🐾🐾🐾🐾🐾'; const tiny = () => one;
export const total = (prices) => {
  const kept = prices.filter((price) => price > 0);
  return sum(kept);
};
export function unused() {
  return nothing;
}
";
const TAX: &str = "export function tax(net) {\n  return net * rate;\n}\nexport function folded() {\n  return 2;\n}\n";

const BUNDLE: &str = "⟦⟦()=>{«0:const paws»var p='🐾🐾🐾🐾🐾🐾🐾🐾',«0:tiny»i=⟨()=>«0:one»o⟧,«0:total»t=⟦«0:(prices)»p=>{\
    «0:const kept»let k=p.filter(⟨«0:(price)»p=>«0:price >»p>0⟧);«0:return sum»return s(k)*«1:rate»r⟧«0:};»;\
    ⟨«0:function unused»function u(){«0:return nothing»return n}⟧}⟧()⟧";

fn wide(text: &str) -> i64 {
    text.encode_utf16().count() as i64
}

fn place(before: &str) -> [i64; 2] {
    [before.matches('\n').count() as i64, wide(before.rsplit('\n').next().unwrap())]
}

fn vlq(number: i64) -> String {
    const DIGITS: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    let (mut rest, mut text) = (number.abs() << 1 | i64::from(number < 0), String::new());
    while rest > 31 {
        text.push(DIGITS[(rest & 31 | 32) as usize].into());
        rest >>= 5;
    }
    text + &char::from(DIGITS[rest as usize]).to_string()
}

/// The text, V8's functions and the mappings.
fn compile(marked: &str, sources: &[&str]) -> (String, Value, String) {
    let (mut text, mut mappings, mut last) = (String::new(), String::new(), [0; 4]);
    let (mut functions, mut open, mut letters) = (Vec::new(), Vec::new(), marked.chars());
    while let Some(letter) = letters.next() {
        match letter {
            '⟦' | '⟨' => {
                open.push(functions.len());
                let range = json!({ "startOffset": wide(&text), "count": u8::from(letter == '⟦') });
                functions.push(json!({ "ranges": [range] }));
            }
            '⟧' => functions[open.pop().unwrap()]["ranges"][0]["endOffset"] = wide(&text).into(),
            '«' => {
                let mark: String = letters.by_ref().take_while(|it| *it != '»').collect();
                let (id, word) = mark.split_once(':').unwrap();
                let source = sources[id.parse::<usize>().unwrap()];
                let [line, column] = place(&source[..source.find(word).unwrap()]);
                let next = [place(&text)[1], id.parse().unwrap(), line, column];
                mappings.push_str(if mappings.is_empty() || mappings.ends_with(';') {
                    ""
                } else {
                    ","
                });
                mappings.extend(next.iter().zip(last).map(|(next, last)| vlq(next - last)));
                last = next;
            }
            '\n' => (text, mappings, last[0]) = (text + "\n", mappings + ";", 0),
            _ => text.push(letter),
        }
    }
    (text, functions.into(), mappings)
}

fn describe(sites: Vec<Site>) -> Vec<String> {
    let describe = |site: Site| match site.kind {
        Kind::Function => format!("{} {:?}", site.file, site.lines),
        kind => format!("{kind:?} {}", site.file),
    };
    sites.into_iter().map(describe).collect()
}

fn upload(body: Value) -> Vec<Site> {
    Uploads::default().take(body.to_string().as_bytes()).unwrap().0.sites
}

fn sites_of(mut script: Value, functions: Value) -> Vec<Site> {
    script["digest"] = "d".into();
    upload(json!({ "scripts": [script], "coverage": [{ "digest": "d", "functions": functions }] }))
}

fn unmapped(url: &str, marked: &str) -> Vec<String> {
    let (text, functions, _) = compile(marked, &[]);
    describe(sites_of(json!({ "url": url, "text": text }), functions))
}

fn bundle() -> (String, Value, Value) {
    let (text, functions, mappings) = compile(BUNDLE, &[CART, TAX]);
    let sources = ["../src/cart.ts", "../src/tax.js"];
    let map = json!({ "version": 3, "sources": sources, "sourcesContent": [CART, TAX], "mappings": mappings });
    (text, functions, map)
}

/// `total`, the `tax` that lies in it, and `folded`, of which nothing is left.
const BUNDLE_SITES: [&str; 5] =
    ["src/cart.ts [4]", "src/tax.js [2]", "src/tax.js [5]", "Load src/cart.ts", "Load src/tax.js"];

#[test]
fn follows_a_linked_map_through_a_wrapper_and_inlining() {
    let (text, functions, map) = bundle();
    let (url, map_url) = ("http://shop/a/b/app.js", "http://shop/maps/app.js.map");
    let script =
        json!({ "url": url, "text": text, "map": format!(")]}}'\n{map}"), "mapUrl": map_url });
    let sites = sites_of(script, functions);
    assert_eq!(sites[3].digest, Some(digest(CART.as_bytes())));
    assert_eq!(describe(sites), BUNDLE_SITES);
}

#[test]
fn follows_an_inline_map_even_in_a_document() {
    let (text, functions, map) = bundle();
    let encoded = base64_simd::STANDARD.encode_to_string(map.to_string());
    let escaped =
        percent_encoding::utf8_percent_encode(&map.to_string(), percent_encoding::NON_ALPHANUMERIC)
            .to_string();
    for link in
        [format!(";charset=utf-8;base64,{encoded}\n//# sourceURL=x\n"), format!(",{escaped}")]
    {
        let text = format!("{text}\n//# sourceMappingURL=data:application/json{link}");
        let script = json!({ "url": "http://shop/", "text": text });
        assert_eq!(describe(sites_of(script, functions.clone())), BUNDLE_SITES);
    }
}

#[test]
fn goes_by_lines_where_a_map_has_no_content() {
    let source =
        "const a = 1;\nconst f = () => {\n  one();\n  each(() => {\n    two();\n  });\n};\n";
    let marked = "⟦«0:const a»var a = 1;\n«0:const f»var f = ⟦«0:() =>»function () {\n«0:one»one();\n\
        «0:each»each(⟨«0:() => {\n    two»function () {\n«0:two»two();\n«0:});»}⟧);\n«0:};»}⟧;\n⟧";
    let (text, functions, mappings) = compile(marked, &[source]);
    let map = json!({ "version": 3, "sources": ["f.ts"], "mappings": mappings }).to_string();
    let sites = sites_of(json!({ "url": "http://shop/f.js", "text": text, "map": map }), functions);
    assert_eq!(sites[1].digest, None);
    assert_eq!(describe(sites), ["f.ts [3]", "Load f.ts"]);
}

#[test]
fn finds_the_paths_of_sources() {
    for (root, source, content, expected) in [
        ("", "webpack://shop/./src/a.js", "", &["Load src/a.js"][..]),
        ("", "webpack:///../lib/a.js", "", &["Load lib/a.js"]),
        ("", "webpack://shop/./node_modules/loader/index.js!./src/a.js", "", &["Load js/src/a.js"]),
        ("webpack:///", "./src/a.js", "", &["Load src/a.js"]),
        ("../../web", "a b.tsx", "", &["Load web/a b.tsx"]),
        ("", "cart.ts", "", &["Load js/cart.ts"]),
        ("", "/@fs/home/shop/caf%C3%A9.ts", "", &["Load home/shop/café.ts"]),
        ("", "file:///home/shop/a.js", "", &["Load home/shop/a.js"]),
        ("", "turbopack:///[project]/app/a.js", "", &["Load app/a.js"]),
        ("", "..\\src\\a.js", "", &["Load src/a.js"]),
        ("", "../node_modules/react/index.js", "", &[]),
        ("", "webpack://shop/webpack/bootstrap", "", &[]),
        ("", "/App.vue", "<template/>", &["Whole App.vue"]),
        ("", "/a.js?1f2e", "", &["Whole a.js"]),
        ("", "/a.js", "import '/@vite/client';", &["Whole a.js"]),
        ("", "/a.js", "let a: Flow;", &["Whole a.js"]),
        ("", "/a.js", "// \u{2028}", &["Whole a.js"]),
    ] {
        let map = json!({ "version": 3, "sourceRoot": root, "sources": [source], "sourcesContent": [content], "mappings": "" });
        let script =
            json!({ "url": "http://shop/js/app.js?v=2", "text": "", "map": map.to_string() });
        assert_eq!(describe(sites_of(script, json!([]))), expected, "{source}");
    }
}

#[test]
fn takes_a_script_without_a_map_as_its_own_source() {
    let marked = "⟦const paws = '🐾🐾🐾🐾🐾🐾🐾🐾🐾🐾🐾🐾🐾🐾🐾🐾🐾🐾🐾🐾';\r\non(⟨() => {\r\n  a();\r\n}⟧, ⟦() => {\r\n  b();\r\n\
        each(⟨(x) => x⟧);\r\n  c();\r\n}⟧);\r\nconst curried = ⟦(a) =>\r\n  ⟨(b) => {\r\n  d();\r\n}⟧⟧;\r\n⟦function empty() {}⟧⟧";
    let expected = ["a.js [5, 7]", "a.js [10]", "a.js [13]", "Load a.js"];
    assert_eq!(unmapped("http://shop/a.js?v=1", marked), expected);
    assert_eq!(unmapped("http://shop/a.js", "⟦⟨function f() {\n}⟧\nrun();⟧"), ["Load a.js"]);
}

#[test]
fn counts_a_script_whole_where_its_lines_say_nothing() {
    let plain = "⟦⟦function f() {\n  g();\n}⟧⟧";
    assert_eq!(unmapped("http://shop/a.js", &"⟦function f(){}⟧".repeat(20)), ["Whole a.js"]);
    assert_eq!(unmapped("http://shop/src/a.ts", plain), ["Whole src/a.ts"]);
    assert_eq!(unmapped("webpack://shop/./src/a.js?", plain), ["Whole src/a.js"]);
    assert_eq!(unmapped("http://shop/cart.html", plain), ["Read cart.html"]);
    let script =
        json!({ "url": "http://shop/a.js", "text": "f();".repeat(99), "map": "<!doctype html>" });
    assert_eq!(describe(sites_of(script, json!([]))), ["Whole a.js"]);
}

#[test]
fn reads_what_a_page_fetched_from_its_own_hosts() {
    let requests = [
        ("http://shop:81/", "Document"),
        ("http://shop:81/cart/?id=1", "Document"),
        ("http://shop:82/my%20look.css?v=1", "Stylesheet"),
        ("http://shop:81/words/en.json", "Fetch"),
        ("http://shop:81/api/cart", "Fetch"),
        ("http://shop:81/ran.js", "Script"),
        ("http://shop:81/broken.js", "Script"),
        ("http://fonts/font.css", "Stylesheet"),
    ];
    let requests = requests.map(|(url, kind)| json!({ "url": url, "type": kind }));
    let urls = ["http://shop:81/ran.js", "http://shop:81/doubtful.js", "http://stranger/index.js"];
    let scripts = urls.map(|url| json!({ "digest": url, "url": url, "text": "f();" }));
    let coverage =
        urls.map(|url| json!({ "digest": url, "functions": [], "whole": url.contains("doubt") }));
    let sites = upload(
        json!({ "scripts": scripts, "coverage": coverage, "requests": requests, "last": true }),
    );
    #[rustfmt::skip]
    assert_eq!(describe(sites), [
        "Load ran.js", "Whole doubtful.js", "Whole index.js", "Read broken.js", "Read cart.html",
        "Read cart/index.html", "Read index.html", "Read my look.css", "Read words/en.json",
    ]);
}

#[test]
fn asks_for_a_script_once_and_ends_only_when_it_has_all() {
    let uploads = Uploads::default();
    let take = |body: Value| uploads.take(body.to_string().as_bytes());
    let backwards =
        json!([{ "ranges": [{ "startOffset": 9, "endOffset": 2, "count": 1 }] }, { "ranges": [] }]);
    let coverage = json!({ "coverage": [{ "digest": "d", "functions": backwards }], "last": true });
    let (work, answer) = take(coverage.clone()).unwrap();
    assert_eq!((work.last, &*answer), (false, r#"{"missing":["d"]}"#));
    take(json!({ "scripts": [{ "digest": "d", "url": "http://shop/a.js", "text": "() => 1" }] }))
        .unwrap();
    let (work, answer) = take(coverage).unwrap();
    assert_eq!((work.last, &*answer), (true, r#"{"missing":[]}"#));
    assert_eq!(describe(work.sites), ["Load a.js"]);
    assert!(take(json!({ "result": [] })).unwrap_err().contains("unknown field `result`"));
}

#[test]
fn says_why_no_browser_opens() {
    for (setting, expected) in [
        ("--headless", "neither Chromium nor Chrome is on PATH"),
        ("./missing", "names ./missing, which is not there"),
        ("'open", "has an open quote"),
        ("/bin/false", "opened no window"),
    ] {
        let variable = |name: &str| (name == "PAWMARK_BROWSER").then(|| setting.to_string());
        let error = Session::open("http://localhost/", "", &variable).err().unwrap();
        assert!(error.contains(expected), "{error}");
    }
}
