'use strict';

const CATALOG = {
  'MUG-01': { name: 'Stoneware mug', cents: 1250 },
  'POT-02': { name: 'Glass teapot', cents: 3499 },
  'TEA-03': { name: 'Assam, 100 g', cents: 699 },
  'TIN-04': { name: 'Winter tin', cents: 400, clearance: true },
  'KTL-05': { name: 'Steel kettle', cents: 7900 },
};

const COUPONS = {
  WELCOME10: { percent: 10 },
  FIVEOFF: { cents: 500 },
  STAFF: { percent: 100 },
};

module.exports = { CATALOG, COUPONS };
