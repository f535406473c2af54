# The Complete Journey (84.51°): which households will redeem a coupon in the next 28 days?
name: groceries_coupon
people: {file: rows, key: household_id, join: demographics}
label: {column: label}
cutoff: {column: cutoff}
look_back: 84d
logs:
  transactions:
    file: transactions
    join: {file: products, columns: [department]}
    time: transaction_timestamp
    event: department
    object: product_id
    values: [sales_value, retail_disc, coupon_disc]
    known_after: 0d
    features:
      baskets: {distinct: basket_id}
      baskets in 28 days: {distinct: basket_id, last: 28d}
      days since a coupon: {days_since: "coupon_disc > 0"}
  coupons: {file: coupon_redemptions, time: redemption_date}
history:
  campaigns:
    file: campaigns
    time: start_date
    columns: [campaign_type]
    features: {campaigns in 28 days: {count: true, last: 28d}}
