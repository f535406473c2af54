# Online Retail (Chen, Sain and Guo, 2012): which recent customers will buy nothing in the next 60 days?
name: retail
people: {file: rows, key: CustomerID}
label: {column: label}
cutoff: {column: cutoff}
look_back: 120d
logs:
  purchases:
    file: lines
    derive: {amount: "Quantity * UnitPrice"}
    time: InvoiceDate
    event: Country
    object: StockCode
    values: [amount, Quantity, UnitPrice]
    known_after: 0d
    features:
      orders: {distinct: InvoiceNo, where: "Quantity > 0"}
      returns: {distinct: InvoiceNo, where: "Quantity < 0"}
