use pawmark_source::Granularity::{Class, Function};

use crate::project::{INLINED, Project};

const CART: &str = "src/Cart.kt";

pub const PROJECT: Project = Project {
    files: &[
        (
            CART,
            r#"package shop.cart

import shop.tax.RATE as VAT
import shop.tax.rounded
import shop.money.plus

data class Cart(val items: List<Item>) {
    val cheapest = items.minByOrNull {
        price(it, 1)
    }

    var note: String = ""
        get() = field.trim()
        set(text) {
            field = text.take(2)
        }

    init {
        require(items.size < 3)
    }

    fun total(discount: Int = 4): Int {
        return items.sumOf { item ->
            item.price(discount)
        }
    }

    internal fun label() = "tax of $VAT"

    @JvmName("countAll")
    fun count(id: Id) = rounded(5)

    fun sorted(): List<Item> {
        return items.sortedBy {
            it.rank(6)
        }
    }

    fun order() = compareBy<Item> {
        it.rank(7)
    }

    companion object {
        fun empty(): Money = Cart(listOf()).sum(8)
    }
}

fun Application.module() {
    val store = open(9)
    routing {
        get("/cart") {
            call.respond(store.read(10))
        }
        post("/pay") {
            call.respond(store.pay(11))
        }
    }
}

fun Item.weight(): Int {
    fun half(of: Int): Int {
        return of / 2 + of
    }
    return half(12)
}
"#,
        ),
        (
            "src/Tax.kt",
            r#"package shop.tax

const val RATE = 19
private const val STEP = 100
typealias Money = Long

inline fun rounded(cents: Int): Int = cents.let { it.div(scale()) }

private inline fun scale() = STEP * 13

inline operator fun Money.times(other: Cart) = other.total(14)

fun plain() = 15
"#,
        ),
        ("src/Use.java", "class Use {\n  int rate() { return TaxKt.RATE; }\n}\n"),
    ],
    sites: &[
        ("new", CART, ("<init>", &["data class", "val cheapest", "require(", INLINED])),
        ("note", CART, ("getNote", &["field.trim"])),
        ("total", CART, ("total", &["items.sumOf", "item.price"])),
        ("label", CART, ("label$shop", &["tax of"])),
        ("count", CART, ("countAll", &["rounded(5)", INLINED])),
        ("sorted", CART, ("sorted", &["items.sortedBy", INLINED])),
        ("order", CART, ("order", &["compareBy"])),
        ("empty", CART, ("empty", &["sum(8)"])),
        ("module", CART, ("module", &["open(9)", "routing {", INLINED])),
        ("routing", CART, ("module$lambda$0", &["/cart", "/pay"])),
        ("cart", CART, ("invokeSuspend", &["/cart", "read(10)", INLINED])),
        ("pay", CART, ("invokeSuspend", &["/pay", "pay(11)", INLINED])),
        ("half", CART, ("weight$half", &["of / 2"])),
        ("plain", "src/Tax.kt", ("plain", &["plain()"])),
        ("use", "src/Use.java", ("rate", &["TaxKt"])),
    ],
};

const OF_CART: &str = "new note total label count sorted order empty";

#[test]
fn synthetic_names_lead_to_their_functions() {
    PROJECT.check_functions(
        CART,
        &[
            (("total", &["items.sumOf", "item.price"]), "Cart.total | Cart.total.<sumOf>"),
            (("total$default", &["fun total"]), "Cart.total"),
            (("total", &[INLINED]), "Cart.total | Cart.total.<sumOf>"),
            (("label$shop", &[]), "Cart.label"),
            (("count-Ab3_x-9", &[]), "Cart.count"),
            (("countAll", &[]), "Cart.count"),
            (("access$label", &["data class"]), "Cart.label"),
            (("getNote", &[]), "Cart.note.get"),
            (("setNote", &["take(2)"]), "Cart.note.set"),
            (("empty", &["sum(8)"]), "Cart.Companion.empty"),
            (("weight$half", &[]), "weight | weight.half"),
            (("<init>", &["require("]), "Cart.init"),
            (("invokeSuspend", &["read(10)"]), r#"module.<routing>.get("/cart")"#),
            (("module$lambda$0", &["/cart", "/pay"]), "module.<routing>"),
            (("invoke", &[]), ""),
            (("component1", &[]), ""),
            (("getItems", &["data class"]), ""),
            (("sorted", &["sum(8)"]), "whole"),
            (("", &[INLINED]), "whole"),
        ],
    );
}

#[test]
fn a_lambda_reaches_the_function_that_it_may_be_inlined_in() {
    PROJECT.check(
        Function,
        &[
            ("price(discount)", "price(0)", "total"),
            ("rank(6)", "rank(0)", "sorted"),
            ("rank(7)", "rank(0)", "order"),
            ("price(it, 1)", "price(it, 0)", OF_CART),
            ("read(10)", "read(0)", "cart"),
            ("pay(11)", "pay(0)", "pay"),
            ("\"/pay\"", "\"/buy\"", "module routing cart pay"),
            ("open(9)", "open(0)", "module routing cart pay"),
        ],
    );
    let handlers =
        r#"module.<routing> | module.<routing>.get("/cart") | module.<routing>.post("/pay")"#;
    PROJECT.check_functions(CART, &[(("module$lambda$0", &["/cart", "/pay", INLINED]), handlers)]);
}

#[test]
fn bodies_and_shapes_are_told_apart() {
    PROJECT.check(
        Function,
        &[
            ("field.trim()", "field", "note"),
            ("size < 3", "size < 4", OF_CART),
            ("half(12)", "half(0)", "half"),
            ("2 + of", "2 +\nof", ""),
            ("2 + of", "2\n+ of", "half"),
            ("tax of $VAT", "tax of  $VAT", "label"),
            ("Int = 4", "Int = 5", "Cart.kt"),
            ("val items", "var items", "Cart.kt"),
            ("package shop.cart", "package shop.basket", "Cart.kt Tax.kt"),
            ("shop.tax.rounded", "shop.math.rounded", "count"),
            ("shop.money.plus", "shop.other.plus", "Cart.kt"),
            ("    fun sorted", "    private fun added() = 1\n    fun sorted", ""),
            ("    fun sorted", "    fun added() = 1\n    fun sorted", "Cart.kt"),
            ("fun plain()", "fun String.trim() = this\nfun plain()", "note"),
        ],
    );
    PROJECT.check(
        Class,
        &[("field.trim()", "field", &format!("{OF_CART} module routing cart pay half"))],
    );
}

#[test]
fn constants_and_inline_functions_spread_by_name() {
    PROJECT.check(
        Function,
        &[
            ("RATE = 19", "RATE = 20", "label Tax.kt use"),
            ("it.div(", "it.rem(", "count"),
            ("STEP * 13", "STEP * 14", "count"),
            ("STEP = 100", "STEP = 10", "count Tax.kt"),
            ("Money = Long", "Money = Int", "Cart.kt Tax.kt"),
            ("total(14)", "total(0)", "Cart.kt Tax.kt"),
            ("plain() = 15", "plain() = 16", "plain"),
        ],
    );
    assert_eq!(
        PROJECT.texts("RATE = 19", "RATE = 20", "label"),
        ["the constant RATE in src/Tax.kt changed"]
    );
    assert_eq!(PROJECT.changes("STEP * 13", "STEP", "count", Function)[0].function, None);
}
