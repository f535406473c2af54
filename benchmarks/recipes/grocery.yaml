# The Complete Journey (84.51°): a year of households' purchases. Who will buy nothing in the next 30 days?
name: grocery

people: {file: households, key: household_id}
label: {inactive_for: 30d}
cutoff: latest

logs:
  purchases:
    file: transactions*
    time: transaction_timestamp
    object: product_id
    values: [sales_value, quantity]
    known_after: 0d
