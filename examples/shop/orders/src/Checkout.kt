package shop.orders

import java.net.URI
import java.net.URLEncoder
import java.util.concurrent.atomic.AtomicInteger

class Checkout(
    private val carts: Carts,
) {
    private val numbers = AtomicInteger(1000)

    fun quote(query: Query): String {
        val grams = linesOf(carts.of(query)).sumOf { it.grams * it.count }
        val address = listOf("country", "postcode").map { it to query.getValue(it) }
        return ask("SHIPPING_PORT", "/quote", "grams" to "$grams", *address.toTypedArray())
    }

    fun order(query: Query): String {
        val number = numbers.incrementAndGet()
        ask("SHIPPING_PORT", "/book", "order" to "$number", "country" to query.getValue("country"))
        carts.of(query).counts.clear()
        return """{"order":$number}"""
    }
}

/** Calls the service whose port is in a variable. */
fun ask(
    service: String,
    path: String,
    vararg query: Pair<String, String>,
): String {
    val pairs = query.joinToString("&") { (name, value) -> "$name=${URLEncoder.encode(value, "UTF-8")}" }
    return URI("http://127.0.0.1:${System.getenv(service)}$path?$pairs").toURL().readText()
}
