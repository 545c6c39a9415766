package shop.orders

import java.util.concurrent.ConcurrentHashMap
import java.util.concurrent.ConcurrentSkipListMap

class Cart {
    val counts = ConcurrentSkipListMap<String, Int>()
    var percentOff = 0
}

class Carts {
    private val carts = ConcurrentHashMap<String, Cart>()

    fun of(query: Query): Cart = carts.computeIfAbsent(query.getValue("customer")) { Cart() }

    fun show(query: Query): String {
        val lines = linesOf(of(query))
        return """{"lines":${lines.map { it.toJson() }},"total":${total(lines, of(query).percentOff)}}"""
    }

    fun add(query: Query): String {
        of(query).counts.merge(query.getValue("id"), 1, Int::plus)
        return show(query)
    }

    fun setCount(query: Query): String {
        of(query).counts[query.getValue("id")] = query.getValue("count").toInt().coerceIn(1, 9)
        return show(query)
    }

    fun remove(query: Query): String {
        of(query).counts.remove(query.getValue("id"))
        return show(query)
    }

    fun redeem(query: Query): String {
        of(query).percentOff = discountFor(query.getValue("code")) ?: return """{"error":"No such coupon"}"""
        return show(query)
    }
}
