package shop.orders

import java.util.concurrent.Callable
import java.util.concurrent.Executors

private val lookUps = Executors.newFixedThreadPool(4)

class Line(
    val id: String,
    val count: Int,
    val price: Int,
    val grams: Int,
    val name: String,
) {
    fun toJson() = """{"id":$id,"count":$count,"name":"$name","price":${price * count}}"""
}

/** Asks the catalog for all products at once. */
fun linesOf(cart: Cart): List<Line> {
    val pending = cart.counts.map { (id, count) -> lookUps.submit(Callable { lookUp(id, count) }) }
    return pending.map { it.get() }
}

private fun lookUp(
    id: String,
    count: Int,
): Line {
    val (price, grams, name) = ask("CATALOG_PORT", "/item", "id" to id).split(",", limit = 3)
    return Line(id, count, price.toInt(), grams.toInt(), name)
}

fun total(
    lines: List<Line>,
    percentOff: Int,
): Int = lines.sumOf { it.price * it.count } * (100 - percentOff) / 100

fun discountFor(code: String): Int? =
    when (code.trim().uppercase()) {
        "PUPPY" -> 10
        "RESCUE" -> 20
        else -> null
    }
