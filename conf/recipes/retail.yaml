# Online Retail (Chen, Sain and Guo, 2012): purchase lines and nothing else.
# Which recent customers will buy nothing in the next 60 days?
name: retail

people: {key: CustomerID}     # no file: everyone who appears in the log

label: {inactive_for: 60d}
cutoff: latest                # the last day whose outcome is known, and earlier snapshots 60 days apart
look_back: 120d               # whoever bought nothing in this time is long gone, and is left out

logs:
  purchases:
    file: online*retail*
    multiply: {amount: [Quantity, UnitPrice]}
    time: InvoiceDate
    event: Country
    object: StockCode
    values: [amount, Quantity, UnitPrice]
    known_after: 0d
