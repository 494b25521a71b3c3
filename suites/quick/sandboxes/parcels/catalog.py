"""What the shop sells. An order maps product codes to quantities."""

PRODUCTS = {
    "mug": {"name": "Stoneware mug", "weight": 350},
    "kettle": {"name": "Steel kettle", "weight": 1200},
    "tea": {"name": "Loose tea", "weight": 125},
}


def order_weight(order):
    return sum(PRODUCTS[code]["weight"] * quantity for code, quantity in order.items())


def packing_slip(order):
    lines = [f"{quantity} x {PRODUCTS[code]['name']}" for code, quantity in order.items()]
    return "\n".join([*lines, f"Net weight: {order_weight(order)} g"])
