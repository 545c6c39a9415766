package shop.orders

import com.sun.net.httpserver.HttpExchange
import com.sun.net.httpserver.HttpServer
import java.net.InetSocketAddress
import java.net.URLDecoder
import java.util.concurrent.Executors

typealias Query = Map<String, String>

/** The carts, and the orders that are made of them. */
fun main() {
    val carts = Carts()
    val checkout = Checkout(carts)
    val server = HttpServer.create()
    server.route("/cart", carts::show)
    server.route("/add", carts::add)
    server.route("/count", carts::setCount)
    server.route("/remove", carts::remove)
    server.route("/coupon", carts::redeem)
    server.route("/quote", checkout::quote)
    server.route("/order", checkout::order)
    server.executor = Executors.newFixedThreadPool(4)
    server.bind(InetSocketAddress("127.0.0.1", System.getenv("ORDERS_PORT").toInt()), 0)
    server.start()
}

private fun HttpServer.route(
    path: String,
    handler: (Query) -> String,
) {
    createContext(path) { exchange ->
        answer(exchange, handler)
    }
}

private fun answer(
    exchange: HttpExchange,
    handler: (Query) -> String,
) = exchange.use {
    val pairs = it.requestURI.rawQuery.split("&")
    val query = pairs.associate { pair -> pair.substringBefore("=") to URLDecoder.decode(pair.substringAfter("="), "UTF-8") }
    val body = handler(query).toByteArray()
    it.sendResponseHeaders(200, body.size.toLong())
    it.responseBody.write(body)
}
