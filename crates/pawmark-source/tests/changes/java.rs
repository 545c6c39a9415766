use pawmark_source::Change;
use pawmark_source::Granularity::{Class, Function};

use crate::project::{INLINED, Project, impact, sources};

const CART: &str = "shop/Cart.java";

pub const PROJECT: Project = Project {
    files: &[
        (
            CART,
            r#"package shop;

import java.util.List;
import java.util.Set;
import static shop.Fees.SHIPPING;

public class Cart implements Comparable<Cart> {
    static int made;
    static { made = 1; }
    private int count = 2;
    private int limit = 3;
    private final Runnable reset = () -> count = 0;

    Cart() {
        count = 4;
    }

    int total() { return count * 5; }
    int total(int extra, String... notes) { return extra + SHIPPING; }

    void routes(Server server) {
        String greeting = "hello  you";
        server.get("/cart", request -> {
            request.send(greeting);
        });
        server.get("/pay", request -> request.pay(6));
        server.sort(new Order() {
            public int compare(Cart one, Cart other) {
                return List.of(7).size();
            }
        });
    }

    @Override
    public int compareTo(Cart other) {
        return 8;
    }

    void idle(Set<String> unused) {
    }

    record Line(int price) {
        Line {
            Math.abs(price);
        }
        int twice() { return price * 2; }
    }
}

enum Size {
    SMALL(10) {
        int weight() { return 11; }
    },
    LARGE(12);

    Size(int width) {}
    int weight() { return 13; }
}
"#,
        ),
        ("shop/Fees.java", "package shop;\ninterface Fees { int SHIPPING = Tax.RATE + 14; }\n"),
        (
            "shop/Tax.java",
            "package shop;\nclass Tax {\n  static final int RATE = 19;\n  private static final int limit = 20;\n}\n",
        ),
        (
            "shop/Job.java",
            "package shop;\n@Component\nclass Job {\n  @Every(Times.DELAY) void run() { work(Size.LARGE); }\n}\n",
        ),
        ("shop/Times.java", "package shop;\nclass Times { static final int DELAY = 60; }\n"),
    ],
    sites: &[
        ("new", CART, ("<init>", &["count = 2", "reset =", "Cart() {", "count = 4"])),
        ("total", CART, ("total", &["count * 5"])),
        ("extra", CART, ("total", &["extra + "])),
        ("reset", CART, ("lambda$new$0", &["reset ="])),
        ("routes", CART, ("routes", &["greeting =", "/cart", "/pay", "server.sort"])),
        ("cart", CART, ("lambda$routes$1", &["request.send"])),
        ("pay", CART, ("lambda$routes$2", &["/pay"])),
        ("compare", CART, ("compare", &["List.of"])),
        ("twice", CART, ("twice", &["price * 2"])),
        ("small", CART, ("weight", &["return 11"])),
        ("large", CART, ("weight", &["return 13"])),
        ("job", "shop/Job.java", ("run", &["work("])),
    ],
};

#[test]
fn sites_stand_for_their_methods() {
    PROJECT.check_functions(
        CART,
        &[
            (("total", &["count * 5"]), "Cart.total()"),
            (("total", &[]), "Cart.total() | Cart.total(int, String...)"),
            (("routes", &["greeting =", "/cart", "/pay"]), "Cart.routes"),
            (("lambda$routes$1", &["request.send"]), r#"Cart.routes.get("/cart")"#),
            (("lambda$routes$2", &["/pay"]), r#"Cart.routes | Cart.routes.get("/pay")"#),
            (
                ("lambda$routes$1", &[]),
                r#"Cart.reset | Cart.routes.get("/cart") | Cart.routes.get("/pay")"#,
            ),
            (("compare", &["List.of"]), "Cart.routes.<anonymous>.compare"),
            (("<init>", &["reset =", "count = 4"]), "Cart.<init>"),
            (("<init>", &["Math.abs"]), "Cart.Line.<init>"),
            (("<clinit>", &["made = 1"]), "Cart.<clinit>"),
            (("idle", &["void idle"]), "Cart.idle"),
            (("weight", &["return 11"]), "Size.SMALL.weight"),
            // A bridge, an accessor for nested classes, and the members of a record and an enum.
            (("compareTo", &["public class"]), "Cart.compareTo"),
            (("access$000", &["public class"]), ""),
            (("price", &["record Line"]), ""),
            (("values", &[]), ""),
            // The build is stale, or nothing is known.
            (("total", &["return 8"]), "whole"),
            (("total", &["count * 5", INLINED]), "whole"),
            (("", &[]), "whole"),
        ],
    );
}

#[test]
fn a_body_reaches_what_ran_it_or_may_hold_its_values() {
    let of_cart = "new total extra reset routes cart pay compare twice";
    PROJECT.check(
        Function,
        &[
            ("count * 5", "count * 6", "total"),
            ("send(greeting)", "send(null)", "cart"),
            ("pay(6)", "pay(7)", "pay"),
            ("count = 0", "count = 1", "reset"),
            ("hello  you", "hello you", "routes cart pay compare"),
            ("of(7)", "of(8)", "compare"),
            ("return 11", "return 12", "small"),
            ("count = 4", "count = 5", of_cart),
            ("made = 1", "made = 2", of_cart),
            ("Math.abs", "Math.negateExact", "twice"),
            ("send(greeting);", "send(greeting); // count++;", ""),
            ("send(greeting);", "send(greeting); // \\u000a count++;", "cart"),
        ],
    );
}

#[test]
fn the_shape_reaches_the_file_unless_it_is_quiet() {
    let overloads = "    int total() { return count * 5; }\n    int total(int extra, String... notes) { return extra + SHIPPING; }\n";
    let swapped: String = overloads.split_inclusive('\n').rev().collect();
    PROJECT.check(
        Function,
        &[
            (overloads, &swapped, ""),
            (
                "count = 2;\n    private int limit = 3",
                "limit = 3;\n    private int count = 2",
                "Cart.java",
            ),
            ("count = 2", "count = 3", "Cart.java"),
            ("int twice()", "long twice()", "Cart.java"),
            ("@Override", "@Deprecated", "Cart.java"),
            ("void idle(", "void added() {}\n void idle(", "Cart.java"),
            ("void idle(", "private void added() {}\n void idle(", ""),
            ("void idle(", "@Bean private void added() {}\n void idle(", "Cart.java"),
            (
                "void idle(",
                "private Object readResolve() { return null; }\n void idle(",
                "Cart.java",
            ),
            ("void idle(", "private void send() {}\n void idle(", "cart"),
            ("void idle(", "private void work() {}\n void idle(", ""),
            ("void idle(", "static void work() {}\n void idle(", "job"),
            ("java.util.List;", "java.awt.List;", "compare"),
            ("java.util.List;", "java.util.List; import java.util.Map;", ""),
            ("java.util.List;", "java.util.List; import java.awt.*;", "Cart.java"),
            ("java.util.Set;", "other.Set;", "Cart.java"),
        ],
    );
}

#[test]
fn what_the_compiler_copies_or_resolves_spreads_by_name() {
    PROJECT.check(
        Function,
        &[
            ("RATE = 19", "RATE = 20", "extra Fees.java Tax.java"),
            ("limit = 20", "limit = 21", "Tax.java"),
            ("DELAY = 60", "DELAY = 61", "Job.java Times.java"),
            ("LARGE(12)", "HUGE(0), LARGE(12)", "Cart.java job"),
            ("file shop/Math.java", "package shop; class Math { static int count = 1; }", "twice"),
            ("file shop/Tax.java", "", "extra Fees.java Tax.java"),
            ("RATE = 19;", "RATE = 20; }}", "extra Fees.java Tax.java"),
        ],
    );
}

#[test]
fn by_class_the_outermost_class_counts() {
    let of_cart = "new total extra reset routes cart pay compare twice";
    PROJECT.check(
        Class,
        &[
            ("price * 2", "price * 3", of_cart),
            ("void idle(", "private void added() {}\n void idle(", of_cart),
            ("return 11", "return 12", "small large"),
            ("RATE = 19", "RATE = 20", &format!("{of_cart} Fees.java Tax.java")),
        ],
    );
    assert_eq!(PROJECT.changes("price * 2", "price * 3", "total", Class)[0].function, None);
}

#[test]
fn a_change_says_what_it_is() {
    let text = "the method Cart.Line.twice in shop/Cart.java changed".into();
    let change = Change { path: CART.into(), function: Some("Cart.Line.twice".into()), text };
    assert_eq!(PROJECT.changes("price * 2", "price * 3", "twice", Function), [change]);
    for (from, to, label, text) in [
        ("RATE = 19", "RATE = 1", "extra", "the constant Tax.RATE in shop/Tax.java changed"),
        (
            "int twice()",
            "long twice()",
            "twice",
            "the header of the method Cart.Line.twice in shop/Cart.java changed",
        ),
        (
            "int twice() { return price * 2; }",
            "",
            "twice",
            "the method Cart.Line.twice in shop/Cart.java is gone",
        ),
        ("file shop/Tax.java", "", "extra", "shop/Tax.java is gone"),
        ("price * 2", "price *", "total", "shop/Cart.java changed, and cannot be parsed"),
    ] {
        assert_eq!(PROJECT.texts(from, to, label), [text]);
        assert_eq!(PROJECT.changes(from, to, label, Function)[0].function, None);
    }
}

#[test]
fn frameworks_can_discover_annotated_shapes() {
    let old = sources(&PROJECT.files());
    for (from, to, path, is_discoverable) in [
        ("@Component", "", "shop/Job.java", true),
        ("file shop/Job.java", "", "shop/Job.java", true),
        ("work(Size", "rest(Size", "shop/Job.java", false),
        ("DELAY = 60", "DELAY = 61", "shop/Times.java", true),
        ("count = 2", "count = 3", CART, false),
        ("file New.java", "@Service class New {}", "New.java", true),
        ("file New.java", "@SuppressWarnings(\"all\") class New {}", "New.java", false),
        ("file New.java", "class New {", "New.java", true),
        ("file New.kt", "@Service\nclass New", "New.kt", true),
        ("file module-info.java", "module shop {}", "module-info.java", true),
    ] {
        let impact = impact(&old, &PROJECT.files(), &PROJECT.edited(from, to));
        assert_eq!(impact.is_discoverable(path), is_discoverable, "{from} to {to}");
    }
}
